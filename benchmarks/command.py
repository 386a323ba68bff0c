"""The whole command, from a CSV file to its report and rows."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import alternatives
from benchmarks.timing import SORTAL, best_time, race
from sortal.jobs import shop


def call(*words, env=None):
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL, env=env)


def with_nothing_kept(command):
    with tempfile.TemporaryDirectory() as empty:
        command(env=os.environ | {"NUMBA_CACHE_DIR": empty, "XDG_CACHE_HOME": empty})


def segments_in(folder, *_):
    ours, theirs = (pl.read_csv(folder / name)["segment"] for name in ("out/rows.csv", "peer.csv"))
    return f"{ours.n_unique()} and {theirs.n_unique()} segments; there are {len(shop.KINDS)}"


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (10**6, 1_500):
            shop.customers(rows, seed=1).write_csv(file := folder / "customers.csv")
            ours = partial(call, SORTAL, "segment", file, "-o", folder / "out", "--force")
            words = sys.executable, alternatives.__file__, "segment", file, folder / "peer.csv"
            peers = {"pandas and scikit-learn": partial(call, *words)}
            race(f"`sortal segment`, {rows:,} rows", ours, peers, partial(segments_in, folder))
        print(f"| its first run | {best_time(partial(with_nothing_kept, ours))[0]:.2f} s | | | |")
    print(f"| `sortal --help` | {best_time(partial(call, SORTAL, '--help'))[0]:.2f} s | | | |")
