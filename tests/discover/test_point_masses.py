import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import sortal
from sortal.jobs import shop


def test_customers_who_never_used_a_coupon_stay_with_their_kind():
    found = sortal.segment(shop.orders(3_000, 1), per="customer_id").summary
    assert found["k"] == len(shop.KINDS) + 1  # the wholesale buyers


@pytest.mark.parametrize("zeros", [0.12, 0.4])
def test_shared_zeros_cut_no_group_in_two(zeros):
    rng, labels = np.random.default_rng(0), np.arange(1_500) % 3
    numbers = 6 * np.eye(3)[labels] + rng.normal(size=(1_500, 3))
    spend = np.exp(3 + labels + rng.normal(size=1_500) / 2) * (rng.random(1_500) > zeros)
    table = pl.DataFrame(numbers).with_columns(extras=spend.round(2))
    assert adjusted_rand_score(labels, sortal.segment(table).rows["segment"]) > 0.97


def test_a_flat_group_inside_another_is_still_a_group():
    rng, labels = np.random.default_rng(0), np.arange(900) % 2
    angles, noise = rng.uniform(0, 2 * np.pi, 900), rng.normal(size=(3, 900))
    x, y = 12 * labels * np.array([np.cos(angles), np.sin(angles)]) + noise[:2] / 2
    table = pl.DataFrame({"x": x, "y": y, "z": labels * noise[2]})
    assert adjusted_rand_score(labels, sortal.segment(table).rows["segment"]) > 0.97
