"""The whole of `learn`, with few labels among many rows."""

import numpy as np
import polars as pl
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

import sortal
from benchmarks.timing import blobs, race


def run(rows=100_000, labels=1_000, columns=16):
    points, truth = blobs(rows, columns, 8, 3)
    known = np.where(np.arange(rows) < labels, truth, -1)
    table = pl.DataFrame(points).with_columns(label=pl.Series(known).replace(-1, None))
    # Its defaults (7 neighbours, alpha 0.2) are far less accurate.
    peer = LabelSpreading("knn", n_neighbors=10, alpha=0.9, n_jobs=-1)

    def judge(*found):
        ours, theirs = ((each == truth)[labels:].mean() for each in found)
        return f"accuracy {ours:.3f} against {theirs:.3f}"

    race(
        f"`learn`, {labels:,} labels among {rows:,} × {columns}",
        lambda: sortal.learn(table, "label").rows["predicted"].to_numpy(),
        {"`LabelSpreading`": lambda: peer.fit(scale(points), known).transduction_},
        judge,
    )
