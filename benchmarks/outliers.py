"""The isolation forest, alone and as a whole job."""

import numpy as np
from coniferest.isoforest import IsolationForest
from sklearn.metrics import roc_auc_score

import sortal
from benchmarks.timing import blobs, race
from sortal.anomaly import grow_forest


def run(rows=10**6):
    points, _ = blobs(rows, 16, 8, 6)
    is_stray = np.arange(rows) % 200 == 0
    points[is_stray] *= 1.7

    def ranking(ours, theirs):
        return f"AUC {roc_auc_score(is_stray, ours):.3f} and {roc_auc_score(is_stray, theirs):.3f}"

    def peer():
        return -IsolationForest(n_trees=100, random_seed=0).fit(points).score_samples(points)

    for work, ours in (
        ("Isolation forest, 100 trees", lambda: grow_forest(points).scores(points)),
        (
            '`outliers(method="forest")`',
            lambda: sortal.outliers(points, method="forest").rows["outlier_score"],
        ),
    ):
        race(f"{work}, {rows:,} × 16", ours, {"coniferest": peer}, ranking)
