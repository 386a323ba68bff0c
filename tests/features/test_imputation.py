import numpy as np
import pytest

from sortal.features.imputation import hot_deck


@pytest.mark.parametrize("blank_share", [0.05, 0.4])
def test_a_blank_takes_the_value_of_the_nearest_donor(blank_share):
    rng = np.random.default_rng(0)
    numbers = np.where(rng.random((300, 6)) < blank_share, np.nan, rng.normal(size=(300, 6)))
    filled, known = hot_deck(numbers), ~np.isnan(numbers)
    donors = numbers[known.all(axis=1) if blank_share < 0.1 else known[:, 0]]
    for row in np.flatnonzero(~known[:, 0] & known.any(axis=1)):
        squares = np.square(donors - numbers[row])
        means = (np.nansum(squares, axis=1) + 1) / (np.isfinite(squares).sum(axis=1) + 0.5)
        assert filled[row, 0] == donors[means.argmin(), 0]
    assert np.isfinite(filled).all()
    assert (filled[known] == numbers[known]).all()
