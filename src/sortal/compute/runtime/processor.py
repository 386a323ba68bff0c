"""The processor that Numba compiles for, and the families that a built package carries code for."""

from typing import NamedTuple

from numba.core.registry import cpu_target


class Target(NamedTuple):
    """As LLVM names them, and as NUMBA_CPU_NAME and NUMBA_CPU_FEATURES take them."""

    name: str
    features: str

    def has(self, features: str) -> bool:
        return set(features.split(",")) <= set(self.features.split(","))

    @property
    def register_bytes(self) -> int:
        return 64 if self.has("+avx512bw") else 32 if self.has("+avx2") else 16


_AVX2 = "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+sse4.2,+f16c"
FAMILIES = (
    Target("x86-64-v4", f"{_AVX2},+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl,+avx512vnni"),
    Target("x86-64-v3", _AVX2),
)
SYSTEM, _name, _features = cpu_target.target_context.codegen().magic_tuple()
HOST = Target(_name, _features)


def family_of(processor: Target) -> Target:
    """Return the family whose code the processor can run, or else the processor itself.

    The widths must be equal, since arrays are laid out for the processor's own.
    """
    fitting = (
        family
        for family in FAMILIES
        if processor.has(family.features) and processor.register_bytes == family.register_bytes
    )
    return next(fitting, processor)
