"""The `AutoCluster` estimator: the default method of `segment`, for arrays."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClusterMixin

from sortal.cluster.estimators import checks
from sortal.compute.runtime.arrays import Array
from sortal.discover.base.types import SEARCH_ROWS, Settings, share_of
from sortal.discover.sample import sampling_seed
from sortal.discover.search import find_segments
from sortal.errors import InputError
from sortal.forks import check_polars_answers
from sortal.table.blocks.table import Table
from sortal.table.sampling.sample import draw
from sortal.table.values.columns import Column


class AutoCluster(ClusterMixin, BaseEstimator):
    """Choose the transforms, the columns, the method and k, and say whether the groups are real.

    The search runs on a sample, and then labels every row. NaN is a blank.

    Parameters
    ----------
    n_clusters : int, default=None
        By default it is chosen.
    max_clusters : int, default=None
    min_size : int or float, default=None
        The least rows in a group, or below 1 their least share.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0, the largest group first.
    n_clusters_ : int
    verdict_ : {"natural", "stable", "arbitrary"}
    method_ : {"mixture", "shapes", "kmeans"}
    stability_ : float
    evidence_ : list of str

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0], [9], [18]], 100, 0)
    >>> model = AutoCluster().fit(rows)
    >>> model.n_clusters_, model.verdict_
    (3, 'natural')
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int | None = None,
        min_size: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.min_size = min_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        check_polars_answers()
        points = checks.rows_to_fit(self, X, ensure_all_finite="allow-nan", ensure_min_samples=2)
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(checks.generator(seed).integers(2**31))
        with _naming_parameters():
            min_share = share_of(self.min_size, len(points))
            settings = Settings(seed, self.n_clusters, self.max_clusters, min_share=min_share)
        values = _by_name(points)
        columns = [
            Column(name, "number")
            for name, each in values.items()
            if np.fmin.reduce(each) < np.fmax.reduce(each)
        ]
        if not columns:
            raise ValueError("All rows are the same, so there is nothing to group.")
        table = Table.of(pl.DataFrame(values))
        sample = draw(table, columns, columns, SEARCH_ROWS, sampling_seed(seed, len(points)))
        with _naming_parameters():
            found = find_segments("auto", columns, sample.values, settings)
        labels, judgement = found.place(values).segment, found.judgement
        sizes = np.bincount(labels, minlength=found.grouping.k)
        numbers = np.argsort(np.argsort(-sizes, kind="stable"))
        self._encoder, self._grouping = found.encoder, found.grouping.renumbered(numbers)
        self.labels_, self.n_clusters_ = numbers[labels], found.grouping.k
        self.verdict_, self.evidence_ = judgement.verdict, found.evidence
        self.method_, self.stability_ = found.method, judgement.stability.overall
        return self

    def predict(self, X: Any) -> Array:
        """Return each row's group."""
        values = _by_name(checks.rows_to_place(self, X, ensure_all_finite="allow-nan"))
        return self._grouping.place(self._encoder.encode(values)).segment.astype(np.intp)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@contextmanager
def _naming_parameters() -> Iterator[None]:
    """The search's errors name the flags of `segment`."""
    parameters = {"--min-size": "min_size", "--max-k": "max_clusters", "-k": "n_clusters"}
    try:
        yield
    except InputError as error:
        error.args = (re.sub("|".join(parameters), lambda flag: parameters[flag[0]], str(error)),)
        raise


def _by_name(points: Array) -> dict[str, Array]:
    return {f"column_{place}": each.astype(np.float64) for place, each in enumerate(points.T, 1)}
