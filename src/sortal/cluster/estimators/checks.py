"""Check and convert what a caller hands to an estimator."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from sortal.compute.arrays import Array, as_points
from sortal.compute.memory import dense

FLOATS = [np.float64, np.float32]


def rows_to_fit(estimator: Any, X: Any, **options: Any) -> Array:
    return _rows(estimator, X, reset=True, **options)


def rows_to_place(estimator: Any, X: Any, **options: Any) -> Array:
    check_is_fitted(estimator)
    return _rows(estimator, X, reset=False, **options)


def _rows(estimator: Any, X: Any, **options: Any) -> Array:
    takes_sparse = estimator.__sklearn_tags__().input_tags.sparse
    X = validate_data(estimator, X, dtype=FLOATS, accept_sparse=takes_sparse and "csr", **options)
    return as_points(dense(X))


def row_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(rows,)}.")
    if (weights < 0).any():
        raise ValueError("Negative values in sample_weight are not allowed.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def whole_number(value: Any, name: str, least: int = 1) -> int:
    return int(check_scalar(value, name, Integral, min_val=least))


def real_number(value: Any, name: str, positive: bool = False) -> float:
    bounds = "neither" if positive else "left"
    return float(check_scalar(value, name, Real, min_val=0, include_boundaries=bounds))


def one_of(value: Any, name: str, choices: Collection[Any]) -> Any:
    if not any(value is choice or (type(value) is str and value == choice) for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def group_count(value: Any, name: str, rows: int) -> int:
    if whole_number(value, name) > rows:
        raise ValueError(f"n_samples={rows} should be >= {name}={value}.")
    return int(value)
