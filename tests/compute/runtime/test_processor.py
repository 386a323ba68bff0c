import pytest

from sortal.compute.runtime.processor import FAMILIES, Target, family_of

AVX512, AVX2 = FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
def test_a_processor_with_more_features_runs_the_code_of_its_family(family):
    assert family_of(Target("newer", f"+sha,{family.features},-amx-tile")) == family


@pytest.mark.parametrize(
    "features",
    [
        AVX512.features.replace(
            "+avx512vnni", "-avx512vnni"
        ),  # wider arrays than AVX2's code takes
        AVX2.features.replace("+fma", "-fma"),
        "+neon,+fp-armv8",
        "",
    ],
)
def test_any_other_processor_runs_only_its_own_code(features):
    assert family_of(Target("other", features)) == Target("other", features)
