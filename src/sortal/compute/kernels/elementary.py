"""The logarithm and exponential of float32 vectors, to about their last digit."""

import math
from typing import Any

from sortal.compute.runtime import simd
from sortal.compute.runtime.jit import inlined
from sortal.compute.runtime.simd import multiply_add

LN_2 = math.log(2)


@inlined
def log(values: Any) -> Any:
    """For positive values: take out a power of two, and use the series of atanh for the rest."""
    power = simd.exponent(values * math.sqrt(2))
    rest = values * simd.power_of_two(0 - power)
    ratio = (rest - 1) / (rest + 1)
    square = ratio * ratio
    series = multiply_add(square, 2 / 7, 2 / 5)
    for factor in (2 / 3, 2.0):
        series = multiply_add(series, square, factor)
    return multiply_add(power, LN_2, series * ratio)


@inlined
def exp(values: Any) -> Any:
    """For values within 87 of 0: a power of two, times Taylor's series for the rest."""
    power = simd.rounded(values * (1 / LN_2))
    rest = multiply_add(power, -LN_2, values)
    series = multiply_add(rest, 1 / 720, 1 / 120)
    for factor in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = multiply_add(series, rest, factor)
    return series * simd.power_of_two(power)
