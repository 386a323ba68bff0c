"""Every job beside its alternative, through the command and through Python.

`python -m benchmarks.jobs` takes about five minutes. It leaves out `--jobs segment per`, whose
alternatives are slow, and `--tables 500:2+10 2000000:280+20` gives other rows:numbers+categories.
A cell has sortal's seconds, and how many times as long the alternative took.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import sortal
from benchmarks import alternatives
from benchmarks.timing import SORTAL

OPTIONS = {
    "segment": {},
    "apply": {},
    "evaluate": {"groups": "group"},
    "outliers": {},
    "embed": {},
    "pick": {"n": alternatives.PICKED},
    "learn": {"target": "label"},
    "trial": {"groups": "group", "arm": "arm", "outcome": "churned"},
    "per": {"per": "customer_id"},
}
USUAL_JOBS = [job for job in OPTIONS if job not in ("segment", "per")]
USUAL_TABLES = ["50000:10+2", "50000:280+20", "1000000:10+2"]
MAX_CSV_CELLS = 50_000_000  # a larger table comes as Parquet
QUICK = 1.5  # seconds; a longer run is not repeated
MAX_LABELS = 2_000
PATIENCE, MIN_WAIT = 1.5, 60  # the alternative is stopped at this many times sortal's, or seconds
WORDS = pl.Series(["red", "green", "blue", "amber", "violet", "grey", "black", "white"])


def customers(rows, numbers, categories, seed):
    """Five groups; a third of the columns tell nothing, and some are skewed or have blanks."""
    rng = np.random.default_rng(seed)
    group = rng.choice(5, rows, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    table = {"customer_id": 100_000 + np.arange(rows)}
    for at in range(numbers):
        values = rng.normal(size=5)[group] * 1.5 * (at % 3 < 2) + rng.normal(size=rows)
        values = pl.Series(np.exp(2 + values / 2) if at % 4 == 1 else 50 + 8 * values).round(2)
        blanks = rng.integers(rows, size=rows // 30 * (at % 5 == 2))
        table[f"measure_{at}"] = values.scatter(blanks, None)
    for at in range(categories):
        levels, follows = 2 + at % 7, rng.random(rows) < 0.6 * (at % 3 < 2)
        own, other = rng.integers(levels, size=5)[group], rng.integers(levels, size=rows)
        table[f"choice_{at}"] = WORDS[np.where(follows, own, other)]
    is_known = np.arange(rows) < min(rows // 2, MAX_LABELS)
    noisy = np.where(rng.random(rows) < 0.1, rng.integers(5, size=rows), group)
    extras = {"group": WORDS[group], "arm": WORDS[rng.integers(3, size=rows)]}
    extras["label"] = WORDS[noisy % 3].set(pl.Series(~is_known), None)
    return pl.DataFrame(table | extras | {"churned": 1 * (rng.random(rows) < 0.1 + group / 20)})


def log(rows, seed):
    rng = np.random.default_rng(seed)
    order = np.sort(rng.integers(rows // 3, size=rows))
    buyer = (rng.random(rows // 3) ** 2 * (rows // 12)).astype(int)
    table = {
        "customer_id": "C" + pl.Series(buyer[order]).cast(pl.String),
        "order_id": 500_000 + order,
        "date": np.datetime64("2025-01-01") + order * 700 // (rows // 3),
        "quantity": 1 + rng.poisson(2, rows),
        "unit_price": rng.lognormal(2, 1, rows).round(2),
    }
    return pl.DataFrame(table)


def own_options(job):
    needed = OPTIONS[job].values()
    others = [name for name in ("group", "arm", "label") if name not in needed]
    return OPTIONS[job] | ({} if job in ("apply", "trial", "per") else {"ignore": ",".join(others)})


def own_command(job, file):
    words = [f"{'-' if len(name) == 1 else '--'}{name}" for name in own_options(job)]
    flags = [
        str(each) for pair in zip(words, own_options(job).values(), strict=True) for each in pair
    ]
    start = {"per": ["segment"], "apply": ["apply", "model"]}.get(job, [job])
    return [SORTAL, *start, file, *flags, "-o", "out", "--force", "--quiet"]


def seconds(work):
    """Return the best of a few runs, or None if a program passes its limit or is killed."""
    times = []
    time.sleep(0.2)  # the last contender's threads may still be spinning
    try:
        while len(times) < 5 and sum(times) < QUICK:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    except subprocess.TimeoutExpired:
        return None
    except subprocess.CalledProcessError as error:
        if error.returncode > 0:
            raise SystemExit(error.stderr) from None
        return None
    return min(times)


def cell(own, theirs):
    return f"{own:.2g} ({'–' if theirs is None else f'{theirs / own:.2g}×'})"


def as_commands(job, file):
    run = partial(subprocess.run, check=True, capture_output=True, text=True)
    own = seconds(partial(run, own_command(job, file)))
    script = [sys.executable, alternatives.__file__, job, file, f"peer-{file}"]
    return cell(own, seconds(partial(run, script, timeout=max(PATIENCE * own, MIN_WAIT))))


def in_python(job, table):
    """The pandas table is at hand, and a first small run has loaded the libraries."""
    own = partial(getattr(sortal, job.replace("per", "segment")), **own_options(job))
    contenders = partial(own, "model") if job == "apply" else own, getattr(alternatives, job)
    for work in contenders:
        work(table.head(400))
    return cell(*(seconds(partial(work, table)) for work in contenders))


def compare(jobs, table, label):
    """Print a line for the commands and, unless the table is too large for pandas, for Python."""
    file = "table.csv" if table.height * table.width < MAX_CSV_CELLS else "table.parquet"
    (table.write_csv if file.endswith("csv") else table.write_parquet)(file)
    if "apply" in jobs:
        some = table.head(20_000)
        sortal.segment(some, 5, output="model", force=True, **own_options("segment"))
        alternatives.save_model(some.to_pandas(), Path("peer.pickle"))
    del table
    line(label, "command", *(as_commands(job, file) for job in jobs))
    if file.endswith("csv"):
        table = alternatives.read(file)
        line(label, "Python", *(in_python(job, table) for job in jobs))


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(jobs):
    line("Table", "Through", *(f"`{job}`" for job in jobs))
    print("|---" * (len(jobs) + 2) + "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=OPTIONS, default=USUAL_JOBS)
    parser.add_argument("--tables", nargs="+", default=USUAL_TABLES)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    shapes = [list(map(int, re.split("[:+]", table))) for table in given.tables]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if jobs := [job for job in given.jobs if job != "per"]:
            heading(jobs)
            for shape in shapes:
                compare(jobs, customers(*shape, given.seed), "{:,} × {}+{}".format(*shape))
        if "per" in given.jobs:
            heading(["per"])
            for rows in sorted({shape[0] for shape in shapes}):
                compare(["per"], log(rows, given.seed), f"{rows:,} lines")


if __name__ == "__main__":
    main()
