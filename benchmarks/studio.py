"""How long the studio's server takes to answer, on a large, a small and a wide table."""

import re
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from sortal.jobs import shop
from sortal.jobs.studio.desk import Desk
from sortal.jobs.studio.job import listener
from sortal.jobs.studio.web.guard import HOST, Guard
from sortal.jobs.studio.web.server import COOKIE, serving

TABLES = {"large": (1_000_000, 15), "small": (2_000, 15), "wide": (100_000, 200)}
LABELS = 40
SECONDS_A_LABEL = 0.3  # a very quick reader's


class Tab:
    def __init__(self, desk, guard):
        self.desk, self.guard, self.opener = desk, guard, build_opener(ProxyHandler({}))

    def ask(self, path, form=None):
        origin = f"http://{HOST}:{self.guard.port}"
        headers = {"Cookie": f"{COOKIE}={self.guard.token}", "Origin": origin, "HX-Request": "true"}
        body = None if form is None else urlencode(form).encode()
        request = Request(f"{origin}/{path}", body, headers | {"X-Seen": self.desk.seen})
        with self.opener.open(request) as response:
            return response.read().decode()

    def timed(self, path, form=None):
        """Return the seconds until the whole screen has come, past any progress bar."""
        start = time.perf_counter()
        self.page = self.ask(path, form)
        while "<progress" in self.page:
            self.page = self.ask(path if form is None else path.split("/")[0])
        if refusal := re.search('role="alert">([^<]+)', self.page):
            raise RuntimeError(refusal[1])
        return time.perf_counter() - start


def table(rows, columns):
    """A shop's customers, with as many counts beside them as make up the columns."""
    rng, customers = np.random.default_rng(2), shop.customers(rows, seed=1)
    names = (f"count_{number}" for number in range(columns - customers.width))
    return customers.with_columns(**{name: rng.poisson(3, rows) for name in names})


def measure(tab):
    yield "read the CSV and show the columns", [tab.timed("data")]
    yield "the first segments", [tab.timed("segments")]
    letters = re.findall(r'aria-label="Answer ([B-Z])"', tab.page)
    taken = [tab.timed("segments/solution", {"solution": letter}) for letter in letters]
    yield "another solution, the first time", taken
    searches = [tab.timed("segments/search", {"k": k}) for k in (3, 8, 6)]
    yield "another k, which is a new search", searches
    lassos = [",".join(map(str, range(first, 2_500, 3))) for first in range(3)]
    yield "a lasso", [tab.timed(f"segments/part/selection?dots={dots}") for dots in lassos]
    words = [{"segment": id, "name": f"Mine {id}", "sentence": "Mine."} for id in (1, 2, 3)]
    yield "a rename", [tab.timed("segments/reword", form) for form in words]
    yield "a split", [tab.timed("segments/split", {"segment": id}) for id in (1, 2, 3)]
    yield "finish three splits on all rows", [tab.timed("take")]
    begun = tab.timed("label/begin", {"target": "tier", "classes": "app\nother"})
    yield "the first row to label", [begun]
    yield "the next row to label, while it learns and picks", list(labels(tab))


def labels(tab):
    for _ in range(LABELS):
        time.sleep(SECONDS_A_LABEL)
        row = re.search(r'id="offer" hx-vals=\'{"row":(\d+)', tab.page)[1]
        label = "app" if "<dd>app</dd>" in tab.page else "other"
        yield tab.timed("label/answer", {"target": "tier", "row": row, "label": label})


def run(names=TABLES):
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            table(*TABLES[name]).write_csv(file := Path(folder, "customers.csv"))
            for work, times in timings(file):
                shape = "{:,} × {}".format(*TABLES[name])
                spread = f"median of {len(times)}; slowest {max(times):.3g} s" * (len(times) > 1)
                median = f"{statistics.median(times):.3g} s"
                print(f"| studio, {shape}: {work} | {median} | | | {spread} |", flush=True)


def timings(file):
    with listener(0) as sock, Desk(file.parent) as desk:
        desk.open(file)
        with serving(desk, guard := Guard(sock.getsockname()[1], "token", "path"), sock):
            yield from measure(Tab(desk, guard))
