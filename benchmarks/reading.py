"""Reading a clean file: decoding, sniffing, checking and typing it, against Polars alone."""

import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.timing import race
from sortal.jobs import shop
from sortal.table.io.open import open_input
from sortal.table.values.read_options import ReadOptions


def run():
    def same(ours, theirs):
        return "the same table" if ours.table.collect().equals(theirs) else "DIFFERENT"

    with tempfile.TemporaryDirectory() as folder:
        customers = shop.customers(10**6, seed=1)
        for what, table in (("with dates", customers), ("without", customers.drop("joined"))):
            table.write_csv(file := Path(folder, "customers.csv"))
            peers = {"Polars": partial(pl.read_csv, file, try_parse_dates=what == "with dates")}
            ours = partial(open_input, file, ReadOptions())
            race(f"read a CSV of 1,000,000 rows, {what}", ours, peers, same)
