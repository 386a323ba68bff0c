"""The kinds of model, with settings that need no tuning."""

import warnings
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neural_network, tree
from sklearn.exceptions import ConvergenceWarning

from sortal.compute.arrays import Array
from sortal.compute.blocks import thread_count
from sortal.metrics.spreads import group_means
from sortal.supervised.exporting import ABSENT, export
from sortal.supervised.plain import Network, Plain

MODELS = ("centroid", "linear", "tree", "forest", "boosting", "network")  # the simplest first
TREES = ("tree", "forest", "boosting")  # these take columns as they are, blanks and all
FOREST_CELLS = 20_000  # a tree's leaves times the classes, which sets the model file's size
WATCHED_ROWS = 5_000  # from here on, some rows can be spared to tell when to stop


def fit(kind: str, matrix: Array, targets: Array, classes: int, seed: int) -> Plain:
    """`targets` are codes from 0, or with `classes` of 0 numbers."""
    if kind == "centroid" or (classes and np.ptp(targets) == 0):
        return _centroids(np.nan_to_num(matrix), targets, classes)
    middle, scale = (
        (targets.mean(), targets.std() or 1) if not classes and kind == "network" else (0, 1)
    )
    # Ridge cannot leave one out of a single row, and then takes its first setting.
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early only regularises
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = estimator(kind, matrix.shape[1], targets, classes, seed).fit(
            matrix.copy(),  # forests refuse a read-only array that has blanks
            targets if classes else (targets - middle) / scale,
        )
    plain = export(model, classes)
    if isinstance(plain, Network):
        return Network(
            (*plain.weights[:-1], plain.weights[-1] * scale),
            (*plain.biases[:-1], plain.biases[-1] * scale + middle),
        )
    return plain


def estimator(kind: str, width: int, targets: Array, classes: int, seed: int) -> Any:
    rows, is_class = len(targets), classes > 0
    can_spare = rows >= WATCHED_ROWS and (
        not is_class or np.unique(targets, return_counts=True)[1].min() >= 10
    )
    common = {"random_state": seed % 2**32}
    if kind == "linear":
        return (
            linear_model.LogisticRegression(max_iter=200)
            if is_class
            else linear_model.RidgeCV(np.geomspace(0.01, 1e3, 11))
        )
    if kind == "tree":
        growing = tree.DecisionTreeClassifier if is_class else tree.DecisionTreeRegressor
        return growing(
            max_leaf_nodes=max(64, 4 * classes), min_samples_leaf=rows // 200 + 1, **common
        )
    if kind == "forest":
        growing = ensemble.RandomForestClassifier if is_class else ensemble.RandomForestRegressor
        leaves = rows * max(classes, 2) // FOREST_CELLS // 4 + 1
        return growing(
            60,
            min_samples_leaf=leaves,
            max_features="sqrt" if is_class else 0.33,
            max_samples=min(rows, 100_000),
            n_jobs=thread_count(),
            **common,
        )
    if kind == "boosting":
        growing = (
            ensemble.HistGradientBoostingClassifier
            if is_class
            else ensemble.HistGradientBoostingRegressor
        )
        rounds = 600 if can_spare else 300 if not is_class else 120
        return growing(
            learning_rate=0.06 if classes <= 2 else 0.15,
            max_iter=rounds if classes <= 2 else rounds // 3,
            max_leaf_nodes=int(np.clip(rows**0.5 / (6 if is_class else 4), 4, 63)),
            min_samples_leaf=int(np.clip(rows // 100, 2, 15)),
            l2_regularization=1.0,
            max_features=min(0.5, 4 / width**0.5),
            early_stopping=can_spare,
            n_iter_no_change=20,
            **common,
        )
    growing = neural_network.MLPClassifier if is_class else neural_network.MLPRegressor
    return growing(
        hidden_layer_sizes=(64,),
        alpha=0.01 + 100 / rows,
        learning_rate_init=0.01,
        max_iter=int(np.clip(100_000 // rows, 20, 200)),
        **common,
    )


def _centroids(matrix: Array, targets: Array, classes: int) -> Network:
    """The nearest centre has the highest score, on the scale of the spread inside the classes."""
    means = group_means(matrix, targets, classes)
    variance = max(float(np.square(matrix - means[targets]).mean()), 0.1)
    biases = -np.square(means).sum(axis=1) / (2 * variance)
    return Network(
        (means.T / variance,),
        (np.where(np.bincount(targets, minlength=classes), biases, 100 * ABSENT),),
    )
