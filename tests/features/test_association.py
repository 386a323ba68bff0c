import numpy as np
import pytest
from scipy.stats import chi2, spearmanr

from sortal.features.association import beyond_chance, find_associations, unit_ranks
from sortal.table.values.columns import Column


def test_a_product_of_unit_ranks_is_spearmans_correlation():
    first, noise = np.random.default_rng(0).poisson(3, (2, 200)).astype(float)
    expected = spearmanr(first, first + noise).statistic
    assert unit_ranks(first) @ unit_ranks(first + noise) == pytest.approx(expected)


@pytest.mark.parametrize("dof", [4, 25, 121])
def test_the_test_turns_at_scipys_critical_value(dof):
    statistics = chi2.isf(1e-3, dof) * np.array([0.97, 1.03])
    assert beyond_chance(statistics, dof, 1e-3).tolist() == [False, True]


def test_a_bend_counts_and_noise_and_a_rescaled_copy_do_not():
    base, blur, noise = np.random.default_rng(1).normal(size=(3, 800))
    values = {"base": base, "bent": base**2 + blur, "copy": np.exp(base), "noise": noise}
    found = find_associations([Column(name, "number") for name in values], values)
    assert found.redundant == {"copy": "base"}
    assert [name for name, strength in found.strength.items() if strength] == ["base", "bent"]
