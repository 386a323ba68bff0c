import numpy as np
import polars as pl
import pytest

import sortal


@pytest.fixture(scope="module")
def islands():
    """Five groups, of which the smallest is a fiftieth of the rows."""
    rng = np.random.default_rng(0)
    group = rng.permutation(np.repeat(np.arange(5), [200, 150, 100, 40, 10]))
    centres = np.array([(0, 0), (20, 0), (0, 20), (20, 20), (10, 10)])
    points = centres[group] + rng.normal(size=(500, 2))
    return pl.DataFrame(points, schema=["x", "y"]), group, centres


def test_first_picks_are_typical_of_every_group(islands):
    table, group, centres = islands
    result = sortal.pick(table, n=5)
    picked = result.summary["picked"]
    assert sorted(group[picked]) == [0, 1, 2, 3, 4]
    assert np.abs(table[picked].to_numpy() - centres[group[picked]]).max() < 1
    assert result.rows["row"].to_list() == picked
    assert result.rows.select("x", "y").equals(table[picked])
    assert result.rows["label"].null_count() == 5


def test_a_later_round_turns_to_the_border_and_repeats_no_row():
    points = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    table, side = pl.DataFrame(points, schema=["x", "y"]), pl.Series(points[:, 0] > 0)
    first = sortal.pick(table, n=30, target="side").rows
    sheet = first.with_columns(side=side.gather(first["row"]).scatter([0, 1], None))
    second = sortal.pick(table, n=20, target="side", labels=sheet).rows
    assert not set(first["row"]) & set(second["row"])
    assert second["x"].abs().median() < 0.25  # at random it would be 0.5


def test_only_unlabelled_rows_are_picked_even_among_repeats():
    table = pl.DataFrame({"x": [1.5, 9.5] * 6, "kind": ["a", "b"] * 3 + [None] * 6})
    assert sorted(sortal.pick(table, n=4, audit=2, target="kind").summary["picked"]) == [
        *range(6, 12)
    ]
    with pytest.raises(sortal.InputError, match="Only 6 rows"):
        sortal.pick(table, n=7, target="kind")


def test_groups_share_the_picks_as_far_as_they_have_rows(islands):
    table, group, _ = islands
    picked = sortal.pick(table.with_columns(g=group), n=70, groups="g").summary["picked"]
    assert np.bincount(group[picked]).tolist() == [15, 15, 15, 15, 10]


def test_by_mixes_the_highest_rows_with_ordinary_ones(islands):
    score = np.random.default_rng(1).random(500)
    picked = sortal.pick(islands[0].with_columns(s=score), n=20, by="s").summary["picked"]
    assert set(np.argsort(-score)[:10]) < set(picked)
    assert len(set(picked)) == 20 and score[picked].min() < 0.5


def test_audit_rows_are_marked_and_in_proportion(islands):
    table, group, _ = islands
    result = sortal.pick(table, n=10, audit=200)
    audit = result.rows.filter(picked_for="audit")["row"].to_list()
    assert sorted(audit) == sorted(result.summary["audit"])
    assert len(audit) == 200 and result.rows["row"].n_unique() == 210
    np.testing.assert_allclose(np.bincount(group[audit]) / 200, np.bincount(group) / 500, atol=0.08)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n="),
        ({"n": 3, "labels": "sheet.csv"}, "needs target="),
        ({"n": 3, "by": "plan"}, "column of numbers"),
        ({"n": 3, "groups": "nowhere"}, "nowhere"),
    ],
)
def test_mistakes_are_named(customers, options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.pick(customers, **options)
