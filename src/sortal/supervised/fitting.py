"""The kinds of model, with settings that need no tuning."""

import warnings
from typing import Any

import numpy as np
from sklearn import config_context, ensemble, linear_model, neural_network, tree
from sklearn.exceptions import ConvergenceWarning

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import thread_pools
from sortal.compute.runtime.parallel import thread_count
from sortal.metrics.spreads import group_means
from sortal.supervised.exporting import ABSENT, export
from sortal.supervised.plain import ArrayPredictor, Network

MODELS = ("centroid", "linear", "tree", "forest", "boosting", "network")  # the simplest first
TREES = ("tree", "forest", "boosting")  # these take columns as they are, blanks and all
ESTIMATORS = {
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    "forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    "boosting": (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor),
    "network": (neural_network.MLPClassifier, neural_network.MLPRegressor),
}
FOREST_CELLS = 80_000  # a tree's leaves times the classes, which sets the model file's size
CELLS_PER_THREAD = 15_000  # with fewer, threads spend their time waiting for one another
MAX_UNSCALED = 1e15  # beyond it, a sum of squares may overflow single precision
EARLY_STOPPING_ROWS = 5_000  # from here on, some rows can be spared to tell when to stop


def fit(kind: str, matrix: Array, targets: Array, classes: int, seed: int) -> ArrayPredictor:
    """`targets` are codes from 0, or with `classes` of 0 numbers."""
    if kind == "centroid" or (classes and np.ptp(targets) == 0):
        return _centroids(np.nan_to_num(matrix), targets, classes)
    mean, scale = 0, 1
    # A network learns only amounts of about 1, and ridge works in single precision.
    if not classes and (kind == "network" or (kind == "linear" and _is_vast(targets))):
        mean, scale = targets.mean(), targets.std() or 1
    model = estimator(kind, matrix.shape[1], targets, classes, seed)
    # Ridge cannot leave one out of a single row, and then takes its first setting.
    with (
        warnings.catch_warnings(),
        np.errstate(invalid="ignore"),
        config_context(skip_parameter_validation=True),  # it costs as much as growing a small tree
        thread_pools().limit(limits=_threads_for(matrix.size), user_api="openmp"),
    ):
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early only regularises
        warnings.filterwarnings("ignore", "The number of unique classes")
        # Forests refuse a read-only array that has blanks.
        model.fit(matrix.copy(), targets if classes else (targets - mean) / scale)
    plain = export(model, classes)
    if isinstance(plain, Network):
        weights, biases = plain.weights[-1] * scale, plain.biases[-1] * scale + mean
        return Network((*plain.weights[:-1], weights), (*plain.biases[:-1], biases))
    return plain


def _is_vast(targets: Array) -> bool:
    return bool(np.abs(targets).max() > MAX_UNSCALED)


def _threads_for(cells: int) -> int:
    return min(thread_count(), cells // CELLS_PER_THREAD + 1)


def estimator(kind: str, width: int, targets: Array, classes: int, seed: int) -> Any:
    if kind == "linear" and classes:
        return linear_model.LogisticRegression(max_iter=200)
    if kind == "linear":
        return linear_model.RidgeCV(np.geomspace(0.01, 1e3, 11))
    for_classes, for_numbers = ESTIMATORS[kind]
    settings = _settings(kind, width, targets, classes)
    return (for_classes if classes else for_numbers)(**settings, random_state=seed % 2**32)


def _settings(kind: str, width: int, targets: Array, classes: int) -> dict[str, Any]:
    rows = len(targets)
    if kind == "tree":
        return {"max_leaf_nodes": max(64, 4 * classes), "min_samples_leaf": rows // 200 + 1}
    if kind == "forest":
        return {
            "n_estimators": 60,
            "min_samples_leaf": rows * max(classes, 2) // FOREST_CELLS + 1,
            "max_features": "sqrt" if classes else 0.33,
            "max_samples": min(rows, 100_000),
            "n_jobs": _threads_for(rows * width),
        }
    if kind == "network":
        return {
            "hidden_layer_sizes": (64,),
            "alpha": 0.01 + 100 / rows,
            "learning_rate_init": 0.01,
            "max_iter": int(np.clip(100_000 // rows, 20, 200)),
        }
    rarest = np.unique(targets, return_counts=True)[1].min() if classes else rows
    can_spare = rows >= EARLY_STOPPING_ROWS and rarest >= 10
    max_iter = 600 if can_spare else 120 if classes else 300
    return {
        "learning_rate": 0.06 if classes <= 2 else 0.15,
        "max_iter": max_iter if classes <= 2 else max_iter // 3,
        "max_leaf_nodes": int(np.clip(rows**0.5 / (6 if classes else 4), 4, 63)),
        "min_samples_leaf": int(np.clip(rows // 100, 2, 15)),
        "l2_regularization": 1.0,
        "max_features": min(0.5, 4 / width**0.5),
        "early_stopping": bool(can_spare),
        "n_iter_no_change": 20,
    }


def _centroids(matrix: Array, targets: Array, classes: int) -> Network:
    """Nearest centroid: it has the highest score, on the scale of the spread inside the classes."""
    means = group_means(matrix, targets, classes)
    variance = max(float(np.square(matrix - means[targets]).mean()), 0.1)
    biases = -np.square(means).sum(axis=1) / (2 * variance)
    biases[np.bincount(targets, minlength=classes) == 0] = 100 * ABSENT
    return Network((means.T / variance,), (biases,))
