"""A mixture of Student's t for numbers and multinomials for categories, fitted by EM.

The t (Peel and McLachlan, 2000) keeps stray rows from pulling the means; categories are independent
inside a component, as in latent class analysis. Model selection starts with too many components and
merges them while a modified BIC allows (after Figueiredo and Jain, 2002), which seldom gets stuck
as splitting does.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sortal.cluster.kmeans import kmeans
from sortal.cluster.mixture import centred, precision_cholesky_of
from sortal.compute.distance.pairwise import as_tiles
from sortal.compute.kernels import gaussians, student_t
from sortal.compute.runtime.arrays import Array, as_points
from sortal.compute.runtime.local import local_property
from sortal.metrics.spreads import group_means

DOF_CHOICES = (3.0, 5.0, 9.0, 20.0, 100.0)  # degrees of freedom, from heavy to all but Gaussian
DOF_ROWS = 2_000  # that choose among them
COVARIANCE_PRIOR_ROWS = 3  # for each column: the weight, in rows, of a covariance's pooled prior
LEVEL_PRIOR_ROWS = 2.0  # and of the overall shares, as a prior for level probabilities
MIN_VARIANCE = 1e-7  # of standardised columns


@dataclass(frozen=True)
class MixedData:
    numbers: Array  # standardised, and with no blanks
    levels: Array  # (levels, rows) of 0 and 1
    overall: Array  # each level's share
    level_freedom: int  # the levels, less one for each category

    @classmethod
    def numeric(cls, numbers: Array) -> "MixedData":
        return cls(numbers, np.empty((0, len(numbers)), np.float32), np.empty(0), 0)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Array | slice) -> "MixedData":
        return replace(
            self, numbers=self.numbers[rows], levels=np.ascontiguousarray(self.levels[:, rows])
        )

    @local_property
    def tiled(self) -> "_TiledData":
        floats = as_tiles(self.numbers.astype(np.float32))
        is_row = np.arange(len(floats) * floats.shape[2]) < len(self)
        levels = np.zeros((len(self.levels), len(is_row)), np.float32)
        levels[:, : len(self)] = self.levels
        return _TiledData(floats, as_tiles(self.numbers), levels, is_row.astype(np.float32))


class _TiledData(NamedTuple):
    floats: Array
    doubles: Array  # for the moments: float32 would swamp MIN_VARIANCE
    levels: Array  # padded, like all that has a value for each row
    is_row: Array


@dataclass(frozen=True)
class Components:
    sizes: Array
    means: Array
    covariances: Array
    level_probabilities: Array  # (components, levels)
    dof: float

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, kept: Array) -> "Components":
        return Components(
            self.sizes[kept],
            self.means[kept],
            self.covariances[kept],
            self.level_probabilities[kept],
            self.dof,
        )

    @cached_property
    def precision_cholesky(self) -> Array:
        return precision_cholesky_of(self.covariances)

    def log_peaks(self, rows: float) -> Array:
        """Return the log of each component's weight times its density at its own mean."""
        columns = self.means.shape[1]
        half_log_dets = np.log(self.precision_cholesky.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return np.log(self.sizes / rows) + half_log_dets + _log_norm(self.dof, columns)


@dataclass(frozen=True)
class TMixtureFit:
    components: Components
    responsibilities: Array  # (components, rows), padded
    padded_log_densities: Array
    rows: int
    score: float  # the log-likelihood less the modified BIC penalty

    @property
    def log_densities(self) -> Array:
        """The log of the mixture's density at each row."""
        return self.padded_log_densities[: self.rows]

    @cached_property
    def labels(self) -> Array:
        return self.responsibilities[:, : self.rows].argmax(axis=0)


def select_components(
    rows: MixedData, start: int, rng: np.random.Generator, min_rows: float
) -> TMixtureFit:
    """Begin with `start` components, and return the best fit on the way down."""
    fit = best = run_em(rows, _kmeans_start(rows, start, rng), 8, min_rows)
    setbacks = 0
    while len(fit.components) > 1 and setbacks < 2:
        fit = merge_step(rows, fit, len(fit.components) / 4, min_rows)
        best, setbacks = (fit, 0) if fit.score > best.score else (best, setbacks + 1)
    return run_em(rows, best.components, 15, min_rows)


def merge_step(
    rows: MixedData, fit: TMixtureFit, max_merges: float, min_rows: float
) -> TMixtureFit:
    """Return a fit with fewer components: at least one fewer, and at most `max_merges`."""
    fewer, was_gain = _merged(rows, fit, max_merges)
    return run_em(rows, fewer, 3 if was_gain else 8, min_rows)


def separations(components: Components) -> Array:
    """Return the distances between components, in standard deviations (Bhattacharyya, 1943)."""
    means, covariances = components.means, components.covariances
    squared = np.zeros((len(components), len(components)))
    for own, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        residuals, pooled = means - mean, (covariances + covariance) / 2
        solved = np.linalg.solve(pooled, residuals[..., None])[..., 0]
        squared[own] = (solved * residuals).sum(axis=1)
    roots = np.sqrt(components.level_probabilities)
    return np.sqrt(squared + 4 * np.square(roots[:, None] - roots).sum(axis=2))


def run_em(
    rows: MixedData, components: Components, max_iter: int, min_rows: float = 0
) -> TMixtureFit:
    before, tiled = -np.inf, rows.tiled
    for iteration in range(max_iter + 1):
        responsibilities, squared = _weighted_log_densities(rows, components)
        log_densities, sizes = np.empty_like(tiled.is_row), np.empty(len(components))
        student_t.to_responsibilities(responsibilities, tiled.is_row, log_densities, sizes)
        penalty = _bic_penalties(rows, components.sizes).sum()
        score = float(log_densities.sum(dtype=np.float64) - penalty)
        if iteration == max_iter or 0 <= score - before < 1e-4 * len(rows):
            break
        before, dof, means = score, components.dof, components.means
        if iteration == 1:
            own = np.einsum("kr,kr->r", responsibilities, squared)[: min(len(rows), DOF_ROWS)]
            dof = _best_dof(own, rows.numbers.shape[1])
        if not (kept := sizes >= min(min_rows, sizes.max())).all():
            responsibilities, squared = responsibilities[kept], squared[kept]
        components = _m_step(rows, responsibilities, sizes[kept], squared, means[kept], dof)
    return TMixtureFit(components, responsibilities, log_densities, len(rows), score)


def _weighted_log_densities(rows: MixedData, components: Components) -> tuple[Array, Array]:
    """Return logs of weight times density, and squared Mahalanobis distances."""
    tiled, dof = rows.tiled, components.dof
    logs = np.log(components.level_probabilities).astype(np.float32) @ tiled.levels
    offsets = np.log(components.sizes / len(rows)) + _log_norm(dof, rows.numbers.shape[1])
    shapes = components.means, components.covariances, dof
    return logs, student_t.add_log_densities(logs, tiled.floats, *shapes, offsets)


def _log_norm(dof: float, columns: int) -> float:
    gammas = math.lgamma((dof + columns) / 2) - math.lgamma(dof / 2)
    return gammas - columns / 2 * math.log(dof * math.pi)


def _best_dof(squared: Array, columns: int) -> float:
    """Return the likeliest of DOF_CHOICES, letting each have the overall scale that suits it."""
    if not columns:
        return DOF_CHOICES[-1]
    dofs, scales = np.array([DOF_CHOICES, np.ones(len(DOF_CHOICES))], np.float32)
    for _ in range(4):
        weights = 1 / ((dofs * scales)[:, None] + squared)
        scales = np.maximum(weights @ squared / weights.sum(axis=1) / columns, 1e-3)
    tail_costs = (dofs + columns) * np.log1p(squared / (scales * dofs)[:, None]).mean(axis=1)
    norms = np.array([_log_norm(dof, columns) for dof in DOF_CHOICES])
    return DOF_CHOICES[(norms - (tail_costs + columns * np.log(scales)) / 2).argmax()]


def _m_step(
    rows: MixedData, responsibilities: Array, sizes: Array, squared: Array, about: Array, dof: float
) -> Components:
    tiles, sizes = rows.tiled.doubles, sizes + 1e-9
    weights = np.empty((len(sizes), len(tiles) * tiles.shape[2]))
    student_t.weigh_rows(responsibilities, squared, dof, about.shape[1], weights)
    totals, sums, products = gaussians.moments(tiles, weights, about, is_full=True)
    means, scatter = centred(totals, sums, products, about)
    own = scatter / (totals + 1e-9)[:, None, None]
    counts = responsibilities @ rows.tiled.levels.T
    prior = LEVEL_PRIOR_ROWS * rows.overall
    level_probabilities = (counts + prior) / (sizes + LEVEL_PRIOR_ROWS)[:, None]
    return Components(sizes, means, _shrunk(own, sizes), level_probabilities, dof)


def _shrunk(own: Array, sizes: Array) -> Array:
    """Shrink each covariance towards the pooled shape, at about its own size."""
    columns = own.shape[1]
    if not columns:
        return own
    ridge = MIN_VARIANCE * np.eye(columns)
    pooled = np.einsum("k,kab->ab", sizes / sizes.sum(), own) + ridge
    relative = np.einsum("ab,kab->k", np.linalg.inv(pooled), own) / columns
    volumes = (sizes * relative + COVARIANCE_PRIOR_ROWS) / (sizes + COVARIANCE_PRIOR_ROWS)
    weights = _own_weight(sizes, columns)
    return weights[:, None, None] * own + ((1 - weights) * volumes)[:, None, None] * pooled + ridge


def _own_weight(sizes: Array, columns: int) -> Array:
    return sizes / (sizes + COVARIANCE_PRIOR_ROWS * columns * max(columns - 1, 0) / 2 + 1e-9)


def _bic_penalties(rows: MixedData, sizes: Array) -> Array:
    """The BIC penalty, in which a covariance counts only as far as it is the component's own."""
    columns = rows.numbers.shape[1]
    shape = columns * (columns + 1) / 2 * np.sqrt(_own_weight(sizes, columns))
    own = (shape + rows.level_freedom) * np.log(np.maximum(sizes, 12))
    return (own + (columns + 1) * math.log(len(rows))) / 2


def _kmeans_start(rows: MixedData, count: int, rng: np.random.Generator) -> Components:
    points = as_points(np.hstack([rows.numbers, 0.4 * rows.levels.T]), np.float32)
    return from_labels(rows, kmeans(points, count, rng, max_iter=8).labels)


def from_labels(rows: MixedData, labels: Array) -> Components:
    codes = np.unique(labels, return_inverse=True)[1]
    sizes, about = np.bincount(codes), group_means(rows.numbers, codes)
    responsibilities = np.zeros((len(sizes), len(rows.tiled.is_row)), np.float32)
    responsibilities[codes, np.arange(len(rows))] = 1
    usual = np.full_like(responsibilities, about.shape[1])  # a squared distance, on average
    return _m_step(rows, responsibilities, sizes, usual, about, DOF_CHOICES[-2])


def _merged(rows: MixedData, fit: TMixtureFit, max_merges: float) -> tuple[Components, bool]:
    """Make the merges that look like gains and share no component, or else the least harmful."""
    old = fit.components
    firsts, seconds = (pairs := _merge_candidates(fit)).T
    new = _moment_matched(old[firsts], old[seconds])
    logs, _ = _weighted_log_densities(rows, new)
    gains = _bic_penalties(rows, old.sizes)[pairs].sum(axis=1) - _bic_penalties(rows, new.sizes)
    before = fit.responsibilities, fit.padded_log_densities
    student_t.add_merge_gains(logs, pairs, *before, rows.tiled.is_row, gains)
    free, made = np.ones(len(old), bool), list[np.intp]()
    for pair in np.argsort(-gains, kind="stable"):
        is_wanted = not made or (gains[pair] > 0 and len(made) < max_merges)
        if is_wanted and free[firsts[pair]] and free[seconds[pair]]:
            free[[firsts[pair], seconds[pair]]] = False
            made.append(pair)
    both = old[free], new[np.array(made)]
    sizes, means, covariances, level_probabilities = (
        np.concatenate([getattr(part, name) for part in both])
        for name in ("sizes", "means", "covariances", "level_probabilities")
    )
    merged = Components(sizes, means, covariances, level_probabilities, old.dof)
    return merged, bool(gains.max() > 0)


def _merge_candidates(fit: TMixtureFit) -> Array:
    """Pair each component with the two that share most of its rows."""
    roots = np.sqrt(fit.responsibilities)
    overlap = roots @ roots.T / np.sqrt(fit.components.sizes)
    np.fill_diagonal(overlap, -1)
    nearest = np.argsort(-overlap, axis=1, kind="stable")[:, : min(2, len(overlap) - 1)]
    pairs = {
        (min(own, other), max(own, other))
        for own, others in enumerate(nearest.tolist())
        for other in others
    }
    return np.array(sorted(pairs))


def _moment_matched(first: Components, second: Components) -> Components:
    sizes = first.sizes + second.sizes
    share, differences = (second.sizes / sizes)[:, None], second.means - first.means
    between = (share * (1 - share) * differences)[:, :, None] * differences[:, None, :]
    within = first.covariances + share[:, :, None] * (second.covariances - first.covariances)
    level_probabilities = first.level_probabilities + share * (
        second.level_probabilities - first.level_probabilities
    )
    return Components(
        sizes, first.means + share * differences, within + between, level_probabilities, first.dof
    )
