import numpy as np

from sortal.compute.kernels.elementary import exp, log
from sortal.compute.runtime.jit import kernel
from sortal.compute.runtime.simd import LANES, load, store


@kernel
def exp_and_back(values, powers, logs):
    for at in range(0, len(values), LANES):
        store(powers, at, exp(load(values, at)))
        store(logs, at, log(load(powers, at)))


def test_they_agree_with_numpy_over_their_whole_range():
    values = np.r_[np.linspace(-86, 86, 6_400), np.linspace(-1e-3, 1e-3, 64)].astype(np.float32)
    exp_and_back(values, powers := np.empty_like(values), logs := np.empty_like(values))
    np.testing.assert_allclose(powers, np.exp(values.astype(float)), rtol=1e-6)
    np.testing.assert_allclose(logs, np.log(powers.astype(float)), rtol=1e-6)
