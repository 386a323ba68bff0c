"""Association rules, from a file of baskets to the rules.

SORTAL_BASKETS adds files of your own, one basket a line, each with the least count of baskets
that a rule needs: `SORTAL_BASKETS=shop.csv=10:games.dat=1918`. Without a count it is 10.
"""

import os
import tempfile
from pathlib import Path

import fim
import numpy as np

import sortal
from benchmarks.timing import race

CONFIDENCE = 0.8


def made_up(path, baskets, items, size):
    """Each basket holds one of some common bundles, and a few items more."""
    rng = np.random.default_rng(0)
    odds = 1 / np.arange(10, items + 10)
    bundles = rng.choice(items, (items // 5, size // 2), p=odds / odds.sum())
    extras = rng.choice(items, (baskets, size - size // 2), p=odds / odds.sum())
    held = np.hstack([bundles[rng.integers(len(bundles), size=baskets)], extras])
    kept = (rng.random(held.shape) < 0.8) | (np.arange(size) == 0)
    lines = (" ".join(map(str, np.unique(row[some]))) for row, some in zip(held, kept, strict=True))
    path.write_text("\n".join(lines))
    return path


def compare(path, least):
    text = path.read_text().strip()
    separator, support = "," if "," in text else None, least / len(text.splitlines())

    def peer(mine):
        def work():
            baskets = [line.split(separator) for line in path.read_text().splitlines()]
            return mine(
                baskets, "r", supp=-least, conf=100 * CONFIDENCE, zmin=2, report="scl", mode="o"
            )

        return work

    race(
        f"Rules from {path.name}, in {least:,} baskets or more",
        lambda: sortal.rules(path, min_support=support, min_confidence=CONFIDENCE).rows,
        {"pyfim eclat": peer(fim.eclat), "pyfim fpgrowth": peer(fim.fpgrowth)},
        lambda ours, theirs: f"{len(ours):,} and {len(theirs):,} rules",
    )


def run(scale=1):
    with tempfile.TemporaryDirectory() as folder:
        compare(made_up(Path(folder, "sparse.txt"), int(100_000 * scale), 5_000, 12), 10)
        compare(made_up(Path(folder, "dense.txt"), int(5_000 * scale), 60, 26), 250)
    for each in filter(None, os.environ.get("SORTAL_BASKETS", "").split(os.pathsep)):
        name, _, least = each.partition("=")
        compare(Path(name), int(least or 10))
