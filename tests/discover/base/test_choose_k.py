import pytest

from sortal.discover.base.choose_k import Trial, choose_k
from sortal.discover.base.types import Settings

SPREADS = (100, 50, 20, 17, 15, 14)
SILHOUETTES = (None, 0.3, 0.4, 0.2, 0.5, 0.9)
TRIALS = [
    Trial(k, spread, silhouette, smallest=1 / k**2)
    for k, (spread, silhouette) in enumerate(zip(SPREADS, SILHOUETTES, strict=True), 1)
]


@pytest.mark.parametrize(
    ("settings", "k"),
    [
        ({}, 3),
        ({"choose_k": "silhouette"}, 5),  # the sixth is only there to show the bend
        ({"penalty": 0.025}, 4),
        ({"penalty": 0.4}, 2),
        ({"min_share": 0.2}, 2),
        ({"choose_k": "silhouette", "min_share": 0.05}, 3),
    ],
)
def test_each_rule_gives_the_k_that_is_worked_out_by_hand(settings, k):
    assert choose_k(TRIALS, 5, Settings(**settings))[0] == k
