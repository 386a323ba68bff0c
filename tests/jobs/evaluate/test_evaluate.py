import json
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score, silhouette_samples
from sklearn.preprocessing import scale

import sortal
from sortal.jobs.common.groups import describe


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 400, p=[0.45, 0.33, 0.22])
    points = np.array([[0, 0], [12, 0], [6, 12]])[kind] + rng.normal(size=(400, 2))
    return pl.DataFrame(
        {"x": points[:, 0], "y": points[:, 1], "kind": kind, "dice": rng.choice(list("abc"), 400)}
    )


def test_the_map_is_drawn_only_once_a_report_is_wanted(monkeypatch, tmp_path):
    drawn = Mock(wraps=describe.clearest_map)
    monkeypatch.setattr(describe, "clearest_map", drawn)
    table = {"spend": [1, 2, 3, 91, 92, 90], "tier": ["low"] * 3 + ["top"] * 3}
    result = sortal.evaluate(table, groups="tier")
    assert (len(result.rows), result.summary["k"], drawn.call_count) == (6, 2, 0)
    result.save(tmp_path / "first")
    result.save(tmp_path / "second")
    assert drawn.call_count == 1


def test_real_groups_are_natural_with_scikit_learns_silhouettes(table, tmp_path):
    result = sortal.evaluate(table, groups="kind", use="x,y", output=tmp_path / "out")
    expected = silhouette_samples(scale(table.select("x", "y").to_numpy()), table["kind"])
    assert result.summary["verdict"] == "natural"
    assert [each["id"] for each in result.summary["segments"]] == ["0", "1", "2"]
    np.testing.assert_allclose(result.rows["silhouette"], expected, atol=1e-3)
    assert {each.name for each in (tmp_path / "out").iterdir()} == {
        *("report.html", "rows.csv", "summary.json")
    }


def test_random_groups_are_arbitrary_and_scored_against_the_truth(table):
    summary = sortal.evaluate(table, groups="dice", truth="kind").summary
    assert summary["verdict"] == "arbitrary"
    assert all(each["hard_to_describe"] for each in summary["segments"])
    expected = adjusted_rand_score(table["kind"], table["dice"])
    assert summary["truth"]["adjusted_rand"] == pytest.approx(expected)


def test_rings_are_natural_but_the_core_of_one_cloud_is_not():
    rings, ring = make_circles(600, noise=0.05, factor=0.4, random_state=0)
    cloud = np.random.default_rng(0).normal(size=(600, 2))
    assert sortal.evaluate(rings, groups=ring).summary["verdict"] == "natural"
    assert sortal.evaluate(cloud, groups=np.hypot(*cloud.T) > 1).summary["verdict"] == "arbitrary"


def test_the_mean_silhouette_heeds_the_rows_weights(table):
    weighted = table.with_columns(n=1 + 4 * (pl.col("x") % 1 < 0.3) + 3 * (pl.col("kind") == 2))
    result = sortal.evaluate(weighted, groups="kind", use="x,y", row_weight="n")
    expected = np.average(result.rows["silhouette"], weights=weighted["n"])
    assert result.summary["silhouette"] == pytest.approx(expected)


def test_halves_of_one_long_cloud_are_stable():
    rng = np.random.default_rng(0)
    size = rng.normal(size=1000)
    cloud = {name: size + rng.normal(0, 0.2, 1000) for name in "xy"} | {"big": size > 0}
    assert sortal.evaluate(cloud, groups="big").summary["verdict"] == "stable"


@pytest.mark.parametrize("nothing", [None, -1])
def test_rows_in_no_group_are_counted_and_get_no_silhouette(table, nothing):
    gappy = table.with_columns(table["kind"].clone().scatter(range(10), nothing))
    result = sortal.evaluate(gappy, groups="kind")
    assert result.summary["n_noise"] == result.rows["silhouette"].null_count() == 10


@pytest.mark.parametrize(
    "odd",
    [
        {"x": [1.0, 5.0], "g": ["a", "b"]},
        {"x": [1.0, 2.5, 3.0, 4.5, 90.0], "g": list("aaaab")},
        {"x": list("pq") * 10, "g": list("aabb") * 5},
        {"x": np.arange(200) * 1.5, "g": np.arange(200) // 2},
    ],
)
def test_an_odd_table_is_judged(odd, tmp_path):
    result = sortal.evaluate(odd, groups="g", output=tmp_path / "out")
    json.dumps(result.summary, allow_nan=False)


def test_the_segments_of_an_earlier_run_can_be_judged(segmented):
    summary = sortal.evaluate(segmented.rows, groups="segment").summary
    assert (summary["k"], summary["verdict"]) == (3, "natural")


def test_stable_slices_of_skewed_columns_are_judged_as_segment_judged_them():
    rng = np.random.default_rng(0)
    spend = np.exp(rng.normal(size=(2000, 1)) + 0.7 * rng.normal(size=(2000, 4)))
    found = sortal.segment(np.hstack([spend, rng.random((2000, 4))]))
    assert (found.summary["method"], found.summary["verdict"]) == ("kmeans", "stable")
    assert sortal.evaluate(found.rows, groups="segment").summary["verdict"] == "stable"


def test_bands_of_one_population_are_not_natural_however_many_groups_each_holds():
    rng = np.random.default_rng(0)
    x, shop = rng.random(6000), rng.integers(10, size=6000)
    table = {"x": x, "shop": shop.astype(str), "cell": (x * 3).astype(int) * 10 + shop}
    summary = sortal.evaluate(table, groups="cell", kind="shop=category").summary
    assert (summary["verdict"], len(summary["natural_groups"])) == ("stable", 1)


@pytest.mark.parametrize(("groups", "message"), [("knd", "knd"), ("same", "2 to")])
def test_a_column_that_holds_no_groups_is_named(table, groups, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.evaluate(table.with_columns(same=1), groups=groups)
