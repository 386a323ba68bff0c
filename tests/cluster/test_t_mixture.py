import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_t
from sklearn.metrics import adjusted_rand_score

from sortal.cluster import t_mixture
from sortal.cluster.t_mixture import MixedData


def mixed(rows, columns, dof=5, apart=8):
    """Return three groups of t-distributed numbers, with a category that leans to each."""
    rng, labels = np.random.default_rng(rows), np.arange(rows) % 3
    noise = rng.normal(size=(rows, columns)) / np.sqrt(rng.chisquare(dof, (rows, 1)) / dof)
    numbers = (noise + apart * labels[:, None]) @ np.triu(np.ones((columns, columns)))
    codes = np.where(rng.random(rows) < 0.7, labels, rng.integers(3, size=rows))
    levels = (codes == np.arange(3)[:, None]).astype(np.float32)
    return MixedData(numbers / numbers.std(axis=0), levels, levels.mean(axis=1), 2), labels


@pytest.mark.parametrize(("rows", "columns"), [(30, 1), (129, 4), (500, 17)])
def test_the_densities_and_responsibilities_are_those_of_scipy(rows, columns):
    data, labels = mixed(rows, columns, apart=2)
    fit = t_mixture.run_em(data, t_mixture.from_labels(data, labels), 3)
    found = fit.components
    shapes = zip(found.means, found.covariances, strict=True)
    logs = np.array([multivariate_t(*shape, found.dof).logpdf(data.numbers) for shape in shapes])
    logs += np.log(found.sizes / rows)[:, None] + np.log(found.level_probabilities) @ data.levels
    np.testing.assert_allclose(fit.log_densities, logsumexp(logs, axis=0), atol=2e-4)
    expected = np.exp(logs - logsumexp(logs, axis=0))
    np.testing.assert_allclose(fit.responsibilities[:, :rows], expected, atol=2e-4)
    assert found.sizes.sum() == pytest.approx(rows)


@pytest.mark.parametrize("dof", [3, 100])
def test_merging_finds_the_groups_and_how_heavy_their_tails_are(dof):
    data, labels = mixed(1_500, 4, dof)
    fit = t_mixture.select_components(data, 12, np.random.default_rng(0), min_rows=6)
    assert (len(fit.components), fit.components.dof) == (3, dof)
    assert adjusted_rand_score(labels, fit.labels) > 0.97


def test_a_column_that_is_the_sum_of_two_others_does_no_harm():
    data, labels = mixed(600, 2)
    data = MixedData.numeric(np.column_stack([data.numbers, data.numbers.sum(axis=1)]))
    fit = t_mixture.select_components(data, 8, np.random.default_rng(0), min_rows=6)
    assert adjusted_rand_score(labels, fit.labels) > 0.9
