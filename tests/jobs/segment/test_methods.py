import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import sortal
from sortal import metrics
from sortal.discover.methods import METHODS

PICTURES = {
    "gmm": "BIC",
    "dbscan": "Neighbour distances",
    "hdbscan": "Neighbour distances",
    **dict.fromkeys(["ward", "single", "complete", "average", "divisive"], "Dendrogram"),
}
ODD = {
    "two rows": {"a": [1.0, 5.0]},
    "repeats": {"a": [1.5, 2.5] * 20, "b": [3.5, 1.5] * 20},
    "categories": {"a": list("xyz") * 10, "b": list("pq") * 15},
    "one apart": {"a": [0.0] * 39 + [7.5]},
}


@pytest.fixture(scope="module")
def three():
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 300, p=[0.4, 0.33, 0.27])
    points = np.array([[0, 0], [14, 0], [7, 14]])[kind] + rng.normal(size=(300, 2))
    return pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "kind": np.array(list("abc"))[kind]})


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_plain_groups_and_its_model_gives_them_again(three, method, tmp_path):
    result = sortal.segment(three, method=method, truth="kind", output=tmp_path / "out")
    summary = result.summary
    assert (summary["method"], summary["k"], summary["verdict"]) == (method, 3, "natural")
    assert summary["truth"]["adjusted_rand"] > 0.9
    again = sortal.load(tmp_path / "out" / "model.sortal").apply(three)
    assert again.rows["segment"].equals(result.rows["segment"])
    assert PICTURES.get(method, "") in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("table", ODD)
@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_each_method_copes_with_an_odd_table(method, table):
    result = sortal.segment(ODD[table], method=method)
    json.dumps(result.summary, allow_nan=False)
    assert all(each["size"] for each in result.summary["segments"])


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("kmedoids", {"metric": "manhattan", "k": 3}),
        ("average", {"metric": "cosine", "k": 3}),
        ("gmm", {"covariance": "diag"}),
        ("meanshift", {"bandwidth": 0.8}),
        ("dbscan", {"eps": 0.5, "min_samples": 8}),
        ("hdbscan", {"min_size": 30, "min_samples": 5}),
    ],
)
def test_a_method_takes_its_own_settings(three, method, options):
    summary = sortal.segment(three, method=method, ignore="kind", **options).summary
    assert summary["k"] == 3
    assert all(summary.get(name, value) == value for name, value in options.items())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dbscan", "k": 3}, "k= is not a setting of method='dbscan'"),
        ({"eps": 0.5}, "eps= is not a setting of method='auto', but of dbscan"),
        ({"method": "spectral"}, "method= must be one of"),
        ({"method": "dbscan", "eps": 1e-6}, "every row is noise"),
    ],
)
def test_a_setting_that_does_not_fit_is_named(three, options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.segment(three, **options)


def test_noise_is_blank_counted_and_atypical(three):
    result = sortal.segment(three, method="dbscan", eps=0.1, ignore="kind")
    noise = result.rows.filter(pl.col("segment").is_null())
    assert 0 < len(noise) == result.summary["n_noise"]
    assert noise["atypical"].all()


@pytest.mark.parametrize("method", ["meanshift", "dbscan"])
def test_a_radius_left_to_the_method_shrinks_until_groups_that_touch_are_parted(method):
    rng = np.random.default_rng(0)
    kind = rng.choice(2, 3000, p=[0.75, 0.25])
    points = rng.normal(size=(3000, 4)) + np.outer(kind, [4.5, 0, 0, 0])
    rows = sortal.segment(points, method=method).rows.with_columns(kind=kind).drop_nulls("segment")
    assert len(rows) > 1500
    assert rows["segment"].max() == 2
    assert adjusted_rand_score(rows["kind"], rows["segment"]) > 0.65


def test_min_size_turns_small_dense_groups_into_noise(three):
    result = sortal.segment(three, method="dbscan", eps=0.5, min_size=100, ignore="kind")
    sizes = sorted(three["kind"].value_counts()["count"], reverse=True)
    assert [each["size"] for each in result.summary["segments"]] == sizes[:1]
    assert result.summary["n_noise"] == sum(sizes[1:])


def test_one_giant_segment_comes_with_a_remedy(three):
    notes = sortal.segment(three, method="meanshift", bandwidth=9).summary["notes"]
    assert any("a smaller bandwidth=" in note for note in notes)


@pytest.mark.parametrize("k", [2, 5, 12])
def test_the_truth_scores_are_those_of_the_rows(three, k):
    result = sortal.segment(three, k=k, method="kmeans", truth="kind")
    scores, pair = result.summary["truth"], (three["kind"], result.rows["segment"])
    assert scores["adjusted_rand"] == pytest.approx(adjusted_rand_score(*pair))
    for name in ("purity", "inverse_purity", "f_score"):
        assert scores[name] == pytest.approx(getattr(metrics, name)(*pair))
    assert scores["matched_agreement"] == pytest.approx(
        min(scores["purity"], scores["inverse_purity"])
    )
    assert np.sum(scores["cross_table"]) == len(three)
    assert scores["purity_from_tiny_groups"] == (k == 12)


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "gmm", "ward"])
def test_a_named_method_places_a_row_by_the_columns_that_it_has(method):
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=450)
    points = 10 * kind[:, None] + rng.normal(size=(450, 3))
    points[:30, 1:] = np.nan
    result = sortal.segment(pl.DataFrame(points, ["a", "b", "c"]), method=method, k=3)
    assert adjusted_rand_score(kind, result.rows["segment"]) == 1


@pytest.mark.parametrize("options", [{"method": "ward", "k": 3}, {"method": "hdbscan"}])
def test_exemplars_find_fresh_rows_ordinary_and_far_ones_atypical(options):
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(2, 500, 3)) + 8 * rng.integers(3, size=(2, 500, 1))
    new[0] = 0, 16, 0
    applied = sortal.segment(old, **options).apply(new)
    assert applied.rows["atypical"][0]
    assert applied.rows["atypical"].mean() < 0.03
    assert not applied.summary["drift"]["drifted"]
