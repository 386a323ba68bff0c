"""Measure `segment` on planted attitudes, and `shorten` on the files that are named.

python -m benchmarks.surveys [FILE ...]
python -m benchmarks.surveys --time
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score

import sortal

DRAWS, MIN_ACCURACY, QUESTIONS = 30, 0.95, 6
TIMED = (700, 18, 4), (200_000, 60, 8)  # people, items and groups
WORDS = pl.Series(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def attitudes(rows=400, items=12, k=3, seed=0, apart=0.9, lean=0.0, zeal=0.0, points=5):
    """Return answers from 1, and each row's group. `lean` and `zeal` are response styles: how
    much people differ in how high they tick, and in how far from the middle."""
    rng = np.random.default_rng(seed)
    group = rng.integers(k, size=rows)
    patterns = np.array([rng.permutation(np.resize([-1, 1], items)) for _ in range(k)])
    felt = apart * patterns[group] + rng.normal(0, 0.7, (rows, items))
    said = felt * np.exp(rng.normal(0, zeal, (rows, 1))) + rng.normal(0, lean, (rows, 1))
    return np.clip(np.rint(said * points / 5 + (points + 1) / 2), 1, points).astype(int), group


def items_of(answers, stem="Q7_"):
    names = [f"{stem}{at + 1}" for at in range(answers.shape[1])]
    return pl.DataFrame(answers, names, orient="row")


def planted():
    """Yield the agreement on each drawn survey whose groups a classifier can learn."""
    for seed in range(100, 100 + DRAWS):
        rng = np.random.default_rng(seed)
        shape = rng.integers(400, 1_500), rng.integers(12, 41), rng.integers(2, 7)
        styles = rng.uniform(0.3, 1), rng.uniform(0, 0.4)
        answers, group = attitudes(*shape, seed, rng.uniform(0.4, 0.8), *styles, rng.integers(5, 8))
        if cross_val_score(LinearDiscriminantAnalysis(), answers, group).mean() >= MIN_ACCURACY:
            yield adjusted_rand_score(group, sortal.segment(items_of(answers)).rows["segment"])


def shortened(path):
    """Return the held-out agreement of `shorten`, and of LDA on the columns of highest ANOVA F."""
    result = sortal.segment(path)
    rows, segments = result.rows, result.rows["segment"].to_numpy()
    is_fitted = np.random.default_rng(0).random(len(rows)) < 0.6
    names = [own["name"] for own in result.summary["columns"] if own["kind"] != "identifier"]
    coded = {name: _coded(rows[name]) for name in names if name not in result.summary["outcomes"]}
    best = sorted(coded, key=lambda name: -_explained(coded[name][is_fitted], segments[is_fitted]))
    matrix = np.hstack([coded[name] for name in best[:QUESTIONS]])
    peer = LinearDiscriminantAnalysis().fit(matrix[is_fitted], segments[is_fitted])
    short = sortal.shorten(result, rows.select(names).filter(is_fitted), n=QUESTIONS)
    placed = short.apply(rows.select(names).filter(~is_fitted)).rows["segment"].to_numpy()
    held_out = segments[~is_fitted]
    return (placed == held_out).mean(), peer.score(matrix[~is_fitted], held_out)


def _coded(cells):
    filled = cells.fill_null(cells.median()) if cells.dtype.is_numeric() else cells.to_dummies()
    return filled.to_numpy().reshape(len(cells), -1).astype(float)


def _explained(matrix, segments):
    """The largest share of variance between the segments, which ranks columns as F does."""
    within = sum(matrix[segments == own].var(0) * (segments == own).mean() for own in set(segments))
    return (1 - within / matrix.var(0)).max()


def timed(folder, rows, items, k):
    """Yield each step's best time of two, from a CSV of answers in words to the deck."""
    answers, _ = attitudes(rows, items, k, seed=7, apart=0.5, lean=0.6, zeal=0.2)
    words = {f"I like thing {at + 1}": WORDS.gather(own - 1) for at, own in enumerate(answers.T)}
    pl.DataFrame(words).write_csv(file := folder / "survey.csv")
    found, short = folder / "found", folder / "short"
    steps = {
        "segment": partial(sortal.segment, file, output=found),
        "shorten": partial(sortal.shorten, found, file, output=short),
        "deck": partial(sortal.export, found, folder / "a.pptx"),
        "workbook": partial(sortal.export, found, folder / "a.xlsx"),
        "typing tool": partial(sortal.export, short, folder / "b.xlsx"),
    }
    for name, step in steps.items():
        yield f"{name} {min(_seconds(step) for _ in range(2)):.2f} s"


def _seconds(step):
    start = time.perf_counter()
    step(force=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    if sys.argv[1:] == ["--time"]:
        for shape in TIMED:
            with tempfile.TemporaryDirectory() as folder:
                print(shape, *timed(Path(folder), *shape), sep=", ", flush=True)
    elif sys.argv[1:]:
        for file in sys.argv[1:]:
            print("{}: shorten {:.3f}, ANOVA F and LDA {:.3f}".format(file, *shortened(file)))
    else:
        print("Adjusted Rand index:", np.sort(list(planted())).round(2))
