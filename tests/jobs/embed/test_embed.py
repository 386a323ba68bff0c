import numpy as np
import polars as pl
import pytest
from made_up import blobs, squared
from polars.testing import assert_frame_equal
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import sortal
from sortal.jobs.common.result import HOLDS_ROWS
from sortal.jobs.embed import projection


def vectors(result):
    return result.rows.select("^dim_.*$").to_numpy()


def reloaded(result, folder):
    return sortal.load(result.save(folder / "out") / "model.sortal")


def nearest_is_alike(points, kinds):
    return np.mean(kinds[(squared(points, points) + 1e9 * np.eye(len(kinds))).argmin(1)] == kinds)


@pytest.fixture(scope="module")
def flat():
    """Six columns that lie close to a plane."""
    rng = np.random.default_rng(0)
    cells = rng.uniform(size=(400, 2)) @ rng.normal(size=(2, 6)) + 0.01 * rng.normal(size=(400, 6))
    return pl.DataFrame(100 * cells + 1000, list("abcdef"), orient="row")


def test_pca_agrees_with_scikit_learn(flat):
    result, peer = sortal.embed(flat, dims=2), PCA(2).fit(scale(flat.to_numpy()))
    shares = [each["variance"] for each in result.summary["dimensions"]]
    assert shares == pytest.approx(peer.explained_variance_ratio_, abs=1e-3)
    expected = peer.transform(scale(flat.to_numpy()))
    np.testing.assert_allclose(np.abs(vectors(result)), np.abs(expected), atol=0.02)


def test_a_share_keeps_the_fewest_dimensions_and_there_is_a_way_back(flat, tmp_path):
    result = sortal.embed(flat, dims=0.99)
    assert result.summary["dims"] == 2
    for owner in (result, reloaded(result, tmp_path)):
        assert_frame_equal(
            owner.inverse(vectors(result)), flat, abs_tol=5, check_column_order=False
        )


@pytest.mark.parametrize("method", ["pca", "self", "map"])
def test_a_saved_model_gives_rows_the_same_vectors(customers, method, tmp_path):
    result = sortal.embed(customers.head(150), method=method, dims=2)
    again = reloaded(result, tmp_path).apply(customers.head(5))
    np.testing.assert_allclose(vectors(again), vectors(result)[:5], atol=1e-3)
    assert "CU000" not in (tmp_path / "out" / "report.html").read_text()


def test_the_map_keeps_neighbours_for_new_rows_too():
    points = blobs(300, 10, groups=6)
    result = sortal.embed(points[:200], method="map")
    assert trustworthiness(scale(points[:200]), vectors(result)) > 0.95
    assert trustworthiness(scale(points[200:]), vectors(result.apply(points[200:]))) > 0.9


def test_the_map_ignores_the_order_of_rows_and_gives_copies_one_place(customers):
    rows = pl.concat([customers.head(150), customers.head(10)])
    result = sortal.embed(rows, method="map")
    np.testing.assert_array_equal(vectors(result)[150:], vectors(result)[:10])
    backwards = vectors(sortal.embed(rows.reverse(), method="map"))
    np.testing.assert_array_equal(backwards[::-1], vectors(result))
    assert HOLDS_ROWS in result.summary["notes"]


def test_rows_past_the_limit_are_placed_on_a_map_of_a_sample(monkeypatch):
    monkeypatch.setattr(projection, "MAX_LANDMARKS", 150)
    points = blobs(300, 10, groups=6)
    result = sortal.embed(points, method="map")
    assert len(result.fitted.landmarks.rows) == 150
    assert any("a sample of 150 rows" in note for note in result.summary["notes"])
    assert trustworthiness(scale(points), vectors(result)) > 0.9


def test_a_map_of_too_few_different_rows_is_refused():
    with pytest.raises(sortal.InputError, match="at least 5 different rows"):
        sortal.embed({"a": [1.5, 2.5, 4.0] * 9, "b": [3.1, 1.2, 2.7] * 9}, method="map")


def test_items_that_are_bought_together_become_neighbours(tmp_path):
    rng = np.random.default_rng(0)
    aisles = rng.integers(3, size=300)
    baskets = [[f"{'abc'[aisle]}{each}" for each in rng.choice(12, 4, False)] for aisle in aisles]
    result = sortal.embed(baskets, method="self", dims=8)
    assert len(result.summary["neighbours"]) == 36
    for each in result.summary["neighbours"]:
        assert {other[0] for other in each["nearest"]} == {each["token"][0]}
    assert nearest_is_alike(vectors(result), aisles) == 1
    again = vectors(reloaded(result, tmp_path).apply([baskets[0], ["unknown"]]))
    np.testing.assert_allclose(again, [vectors(result)[0], np.zeros(8)], atol=1e-6)


def test_segment_can_reduce_first(tmp_path):
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=400)
    points = rng.normal(size=(3, 30))[kinds] * 2 + rng.normal(size=(400, 30))
    result = sortal.segment(points, dims=2)
    assert adjusted_rand_score(kinds, result.rows["segment"]) > 0.98
    assert_frame_equal(reloaded(result, tmp_path).apply(points).rows, result.rows)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"dims": 7}, "up to 6"),
        ({"dims": 0}, "dims="),
        ({"dims": 0.5, "method": "self"}, "dims="),
        ({"method": "umap"}, "method="),
    ],
)
def test_a_mistake_is_named(flat, options, said):
    with pytest.raises(sortal.InputError, match=said):
        sortal.embed(flat, **options)


def test_a_meaning_names_the_level_that_lies_high():
    spend = np.random.default_rng(0).uniform(0, 90, 300)
    result = sortal.embed({"spend": spend, "plan": np.where(spend > 45, "gold", "basic")}, dims=1)
    rises = np.corrcoef(spend, vectors(result)[:, 0])[0, 1] > 0
    parts = ("higher spend", "plan “gold”") if rises else ("lower spend", "plan “basic”")
    assert all(each in result.summary["dimensions"][0]["meaning"] for each in parts)
