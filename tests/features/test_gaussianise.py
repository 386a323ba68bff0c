import numpy as np
import pytest
from scipy.special import expit

from sortal.features.gaussianise import gaussianise
from sortal.table.values.columns import Column

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=3_000)


def gaussianised(values):
    return gaussianise(Column("amount", "number"), values, RNG, keep_shapes=False)


@pytest.mark.parametrize("warped", [50 + 5 * NORMAL, np.exp(NORMAL), expit(2 * NORMAL)])
def test_a_warped_gaussian_is_straightened(warped):
    found = gaussianised(warped)
    assert np.corrcoef(found.curve.encode(warped)[:, 0], NORMAL)[0, 1] > 0.99
    assert not found.has_modes


def test_two_groups_are_noticed_under_a_long_tail():
    assert gaussianised(np.exp(NORMAL / 2 + np.arange(3_000) % 2 * 3)).has_modes


def test_shared_zeros_are_marked_and_spread_below_the_other_values():
    found = gaussianised(values := np.maximum(NORMAL, 0))
    assert (found.on_point_mass == (values == 0)).all()
    assert found.jittered[values == 0].max() <= found.jittered[values > 0].min()
    assert found.jittered.std() == pytest.approx(1, abs=0.1)
