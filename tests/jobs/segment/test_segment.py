import json
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal

ADDED = ["segment", "segment_name", "confidence", "atypical"]


def labels(result):
    return result.rows["segment"].to_numpy()


def sizes(result):
    return [each["size"] for each in result.summary["segments"]]


def columns(result):
    return {each["name"]: each for each in result.summary["columns"]}


def seed_7():
    rng = np.random.default_rng(7)
    return np.vstack([rng.normal((2, 20), (1, 5), (30, 2)), rng.normal((12, 60), (2, 10), (30, 2))])


def seed_11():
    rng = np.random.default_rng(11)
    return np.vstack([rng.normal(at, (1, 4), (15, 2)) for at in [(2, 20), (8, 35), (14, 70)]])


@pytest.mark.parametrize(
    ("example", "k", "choose_k"),
    [
        *((seed_7, 2, how) for how in (None, "elbow", "silhouette", "penalty")),
        *((seed_11, 3, how) for how in (None, "elbow", "silhouette", "penalty")),
    ],
)
def test_the_worked_examples_give_their_groups(example, k, choose_k):
    result = sortal.segment(example(), choose_k=choose_k)
    by_group = labels(result).reshape(k, -1)
    assert (by_group == by_group[:, :1]).all()
    assert sorted(by_group[:, 0]) == list(range(1, k + 1))
    assert result.summary["verdict"] in ("stable", "natural")


def test_rows_come_back_in_order_with_four_columns_added(customers, segmented):
    assert segmented.rows.columns == customers.columns + ADDED
    assert_frame_equal(segmented.rows.drop(ADDED), customers)
    assert segmented.rows["confidence"].is_between(0, 1).all()


def test_segments_are_numbered_from_one_largest_first(segmented):
    assert [each["id"] for each in segmented.summary["segments"]] == [1, 2, 3]
    assert sizes(segmented) == np.bincount(labels(segmented))[1:].tolist()
    assert sizes(segmented) == sorted(sizes(segmented), reverse=True)


def test_the_summary_is_plain_json_with_the_promised_keys(segmented):
    summary = segmented.summary
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert {"n_rows", "columns", "notes", "k", "method", "verdict"} <= summary.keys()
    for each in summary["segments"]:
        assert all(each[key] for key in ("name", "sentence", "rule", "typical_member"))
        assert all(0 <= each[key] <= 1 for key in ("rule_precision", "rule_recall", "stability"))


def test_the_summary_says_what_was_done_with_each_column(customers, segmented):
    said = columns(segmented)
    assert {name: (each["kind"], each["used"]) for name, each in said.items()} == {
        "customer_id": ("identifier", False),
        "email": ("identifier", False),
        "visits": ("number", True),
        "spend": ("number", True),
        "joined": ("date", True),
        "plan": ("category", True),
        "currency": ("constant", False),
        "Churn": ("category", False),
    }
    assert all(each["reason"] for each in said.values())
    assert said["spend"]["range_before"] == [customers["spend"].min(), customers["spend"].max()]
    assert said["spend"]["range_after"][0] < 0 < said["spend"]["range_after"][1]


def repeated_rows(_):
    return pl.DataFrame(np.random.default_rng(1).integers(5, size=(3_000, 3)))


@pytest.mark.parametrize(
    "table",
    [lambda make: make(), repeated_rows, lambda make: make(60_000).drop("customer_id", "email")],
    ids=["mixed", "repeated rows", "above the sample size"],
)
def test_row_order_column_order_and_threads_change_nothing(make_customers, table):
    frame = table(make_customers)
    order = np.random.default_rng(2).permutation(frame.height)
    first = sortal.segment(frame, k=5, max_k=2, threads=1)
    second = sortal.segment(frame[order].select(frame.columns[::-1]), k=5, max_k=2, threads=3)
    assert_frame_equal(first.rows[order].select(ADDED), second.rows.select(ADDED), check_exact=True)
    for key in ("rule", "sentence", "stability"):
        one, other = ([each[key] for each in it.summary["segments"]] for it in (first, second))
        assert one == other
    assert sum(sizes(first)) == frame.height
    assert frame.height < 50_000 or any("sample" in note for note in first.summary["notes"])


def test_frames_and_files_of_the_same_rows_give_the_same_segments(customers, segmented, tmp_path):
    customers.write_csv(tmp_path / "export.txt", separator=";")
    customers.write_parquet(tmp_path / "export.parquet")
    for data in (*tmp_path.iterdir(), customers.to_pandas(), customers.to_arrow()):
        assert (labels(sortal.segment(data, k=3)) == labels(segmented)).all()


@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1e-6, 0), (1.8, 32), (1, 1e9)])
def test_a_change_of_unit_changes_nothing(customers, segmented, factor, shift):
    changed = customers.with_columns(pl.col("spend") * factor + shift)
    assert (labels(sortal.segment(changed, k=3)) == labels(segmented)).mean() > 0.99


@pytest.mark.parametrize("options", [{"k": 2}, {"k": 3}, {}])
def test_one_extreme_spender_joins_a_segment_and_is_marked_atypical(options):
    result = sortal.segment(np.vstack([seed_7(), [12, 1e7]]), **options)
    assert min(sizes(result)) > 5
    assert labels(result)[-1] in labels(result)[30:60]
    assert result.rows["atypical"][-1]
    assert result.rows["atypical"].sum() <= 4


@pytest.mark.parametrize("name", ["Churn", "Response", "target"])
def test_a_column_named_as_an_outcome_is_set_aside_and_said_to_be(customers, name):
    result = sortal.segment(customers.rename({"Churn": name}), k=5)
    assert (labels(result) == labels(sortal.segment(customers.drop("Churn"), k=5))).all()
    assert result.summary["outcomes"] == [name]
    assert name in repr(result).partition("\n\n")[0]


def test_a_named_outcome_never_forms_the_groups(customers):
    result = sortal.segment(customers, k=5, outcome="visits")
    assert (labels(result) == labels(sortal.segment(customers.drop("visits"), k=5))).all()
    assert not any("visits" in each["rule"] for each in result.summary["segments"])


@pytest.mark.parametrize("table", [seed_11(), np.random.default_rng(3).random((400, 3))])
def test_the_elbow_stays_put_as_more_values_of_k_are_tried(table):
    first, *others = (sortal.segment(table, choose_k="elbow", max_k=most) for most in (9, 12, 20))
    assert all((labels(other) == labels(first)).all() for other in others)


def test_a_higher_penalty_gives_fewer_segments():
    cheap, dear = (sortal.segment(seed_11(), penalty=each).summary["k"] for each in (0.002, 0.5))
    assert cheap > 3 > dear


def test_slices_of_a_round_cloud_are_arbitrary():
    cloud = np.random.default_rng(4).normal(size=(500, 6))
    assert sortal.segment(cloud, k=5).summary["verdict"] == "arbitrary"


def test_the_inputs_own_column_keeps_its_name(customers, segmented):
    own = customers.with_columns(Segment=pl.lit("mine"), sortal_segment=pl.lit("mine too"))
    rows = sortal.segment(own, k=3).rows
    assert_frame_equal(rows.select(own.columns), own)
    assert (rows["sortal_sortal_segment"] == segmented.rows["segment"]).all()


def test_columns_that_sortal_added_are_not_used_again(segmented):
    again = sortal.segment(segmented.rows, k=3)
    assert not any(columns(again)[name]["used"] for name in ADDED)
    assert (again.rows["sortal_segment"] == segmented.rows["segment"]).all()


ODD_TABLES = {
    "two rows": ({"spend": [1.5, 9.5]}, {}),
    "five rows": ({"spend": [1.5, 2.5, 9.5, 9.9, 2.0], "plan": list("aabba")}, {}),
    "a segment for each row": ({"spend": [1.5, 2.5, 9.5, 20.5, 14.0]}, {"k": 5}),
    "twenty rows": (seed_7()[::3], {}),
    "one column": ({"spend": seed_7()[:, 1]}, {}),
    "only categories": ({"plan": list("aabbc") * 8, "area": list("xxyy") * 10}, {}),
    "one yes or no": ({"member": [True, False, False] * 5}, {}),
    "one value or blank": ({"coupon": ["spring", None, None] * 5}, {}),
    "one segment": (seed_7(), {"k": 1}),
    "one row differs": ({"spend": [0.0] * 99 + [5.0]}, {}),
    "two rows differ": ({"spend": [0.0] * 98 + [5.0, 7.0]}, {}),
    "huge": (seed_7() * 1e140, {}),
    "minute": (seed_7() * 1e-140, {}),
    "infinite": (np.vstack([seed_7(), [np.inf, -np.inf]]), {}),
    "a blank row": (np.vstack([seed_7(), [np.nan, np.nan]]), {}),
    "values that sum to nothing": ({"profit": [-5.5, 5.5] * 9}, {"value": "profit"}),
    "names that Python keeps": ({"self": seed_7()[:, 0], "exprs": seed_7()[:, 1]}, {}),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("table", "options"), ODD_TABLES.values(), ids=ODD_TABLES)
def test_an_odd_table_is_segmented_saved_and_applied(table, options, tmp_path):
    result = sortal.segment(table, output=tmp_path, **options)
    assert min(sizes(result)) > 0
    assert sum(sizes(result)) == result.rows.height
    assert len({each["name"] for each in result.summary["segments"]}) == result.summary["k"]
    assert_frame_equal(sortal.apply(tmp_path, table).rows, result.rows)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"spend": [1.5]}, {}, "one row"),
        ({"spend": [1.5] * 9}, {}, "spend"),
        ({"spend": [1.5, 2.5] * 9}, {"k": 3}, "only 2 different rows"),
        ({"spend": [1.5, 2.5]}, {"k": 0}, "k="),
        ({"spend": [1.5, 2.5]}, {"seed": -1}, "seed="),
        ({"spend": [1.5, 2.5]}, {"threads": 0}, "threads="),
        ({"spend": [1.5, 2.5]}, {"format": "pdf"}, "format="),
        ({"spend": [1.5, 2.5]}, {"choose_k": "luck"}, "elbow"),
        ({"spend": [1.5, 2.5]}, {"outcome": "spent"}, "Did you mean 'spend'"),
        ({"plan": list("abab")}, {"value": "plan"}, "value="),
    ],
)
def test_a_mistake_is_named(table, options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.segment(table, **options)


def shareable_text(folder):
    with zipfile.ZipFile(folder / "model.sortal") as model:
        parts = [model.read(name) for name in model.namelist()]
    return b"".join(
        parts + [(folder / each).read_bytes() for each in ("report.html", "summary.json")]
    )


def test_identifiers_reach_only_the_rows(customers, segmented, saved, tmp_path):
    for folder in (saved, segmented.apply(customers).save(tmp_path)):
        assert b"CU000" not in shareable_text(folder)
        assert b"@example.com" not in shareable_text(folder)
        assert "CU000001X" in (folder / "rows.csv").read_text()


def test_identifiers_are_shown_when_asked_for(customers):
    for each in sortal.segment(customers, k=3, show_ids=True).summary["segments"]:
        for typical in each["typical_rows"]:
            assert typical["cells"]["customer_id"] == customers["customer_id"][typical["row"] - 1]


def test_rows_are_called_customers_only_where_each_has_its_own_number(customers, segmented):
    assert segmented.summary["noun"] == "customers"
    twice = pl.concat([customers, customers]).drop("joined")
    assert sortal.segment(twice, k=2, method="kmeans").summary["noun"] == "rows"
