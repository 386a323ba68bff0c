from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_up_logs import tidy_log
from made_up_surveys import ticked

import sortal


def named(result):
    return {each["id"]: each["name"] for each in result.summary["segments"]}


def test_a_new_model_has_the_names_and_merges_and_the_old_one_is_untouched(
    saved, segmented, customers, tmp_path
):
    sortal.edit(saved, rename=["3=Big = best", "2=Regulars"], merge="1,2", output=tmp_path / "new")
    rows, before = sortal.apply(tmp_path / "new", customers).rows, segmented.rows
    assert rows["segment"].equals(before["segment"].replace(2, 1))
    assert set(rows["segment", "segment_name"].rows()) == {(1, "Regulars"), (3, "Big = best")}
    assert rows["atypical"].equals(before["atypical"])
    assert sortal.apply(saved, customers).rows.equals(before)


def test_a_merge_is_not_taken_for_drift(segmented, make_customers):
    edited = sortal.edit(segmented, merge=[1, 3])
    assert not edited.apply(make_customers(2000, seed=1)).summary["drift"]["drifted"]


def test_with_the_data_the_merged_segment_is_described_afresh(segmented, customers, tmp_path):
    result = sortal.edit(segmented, customers, rename={2: "<Keen>"}, merge="2,3", output=tmp_path)
    merged, member = result.summary["segments"][1], segmented.rows["segment"] > 1
    assert (merged["id"], merged["size"]) == (2, member.sum())
    meets = customers.sql(f"SELECT {merged['rule']} AS meets FROM self")["meets"].fill_null(False)
    assert merged["rule_recall"] == pytest.approx(meets.filter(member).mean())
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;Keen&gt;" in report
    assert "before the edit" in report


def test_rows_that_lack_a_segment_cannot_describe_it(segmented, customers):
    with pytest.raises(sortal.InputError, match="in segment 3"):
        sortal.edit(segmented, customers.filter(segmented.rows["segment"] < 3), rename="1=A")


def test_merges_that_overlap_make_one_segment(segmented):
    assert list(named(sortal.edit(segmented, merge=["2,3", "1,3"]))) == [1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "nothing to change"),
        ({"merge": "1,9"}, "no segment 9. The model has 1, 2, 3"),
        ({"merge": "2,2"}, "two or more"),
        ({"rename": "Regulars"}, "2=Regulars"),
        ({"rename": {1: "Same", 2: "same"}}, "no two the same"),
        ({"rename": {1: " "}}, "needs a name"),
        ({"rename": "1=A", "value": "spend"}, "need the data"),
    ],
)
def test_mistakes_are_named(segmented, options, words):
    with pytest.raises(sortal.InputError, match=words):
        sortal.edit(segmented, **options)


def test_renaming_with_the_data_leaves_the_verdict_alone():
    rng = np.random.default_rng(0)
    angle, radius = (
        rng.uniform(0, 2 * np.pi, 900),
        rng.choice([1, 3], 900) + rng.normal(0, 0.1, 900),
    )
    rings = {"x": radius * np.cos(angle), "y": radius * np.sin(angle)}
    found = sortal.segment(rings)
    edited = sortal.edit(found, rings, rename="1=Ring").summary
    assert (edited["verdict"], edited["natural_groups"]) == ("natural", [[1], [2]])
    assert edited["stability"] == found.summary["stability"]


def test_merging_across_every_gap_ends_a_natural_verdict(segmented, customers):
    some = sortal.edit(segmented, customers, merge="1,3").summary
    assert (some["verdict"], some["natural_groups"]) == ("natural", [[1], [2]])
    assert sortal.edit(segmented, merge="1,2,3").summary["verdict"] == "stable"
    unsteady = replace(segmented, fitted=replace(segmented.fitted, stability=0.47))
    assert sortal.edit(unsteady, merge="1,2,3").summary["verdict"] == "arbitrary"


def test_a_model_that_does_not_hold_its_stability_is_judged_afresh(segmented, customers):
    older = replace(segmented.fitted, stability=None).with_each(natural_group=[0] * 3)
    summary = sortal.edit(replace(segmented, fitted=older), customers, rename="1=A").summary
    assert summary["natural_groups"] == [[1], [2], [3]]
    assert summary["stability"] > 0.9


def test_your_own_sentence_outlasts_later_edits(segmented, customers):
    told = sortal.edit(segmented, describe="2=They buy, if x=1.")
    again = sortal.edit(told, customers, rename="1=First").summary["segments"]
    assert again[1]["sentence"] == "They buy, if x=1."
    assert again[0]["sentence"] == segmented.summary["segments"][0]["sentence"]
    with pytest.raises(sortal.InputError, match="describe= takes"):
        sortal.edit(segmented, describe="2= ")


def test_a_merged_name_stays_short(segmented):
    long = sortal.edit(segmented, rename={1: "a" * 30, 2: "b" * 30})
    assert named(sortal.edit(long, merge="1,2"))[1] == "Segments 1 and 2"


@pytest.mark.parametrize("case", ["aliased levels", "roles", "log"])
def test_an_edit_describes_as_the_fit_did(customers, case):
    add_on = pl.col("plan").replace({"basic": "No plan at all", "plus": "Yes", "gold": "Yes"})
    data, options = {
        "aliased levels": (customers.select("plan", "visits", cover=add_on), {}),
        "roles": (
            customers.with_columns(branch=pl.col("visits") // 12),
            {"outcome": "visits", "truth": "plan", "kind": "branch=category", "ignore": "joined"}
            | {"use": "spend", "method": "kmeans"},
        ),
        "log": (tidy_log(), {"per": "customer", "method": "kmeans"}),
    }[case]
    fit = sortal.segment(data, k=3, **options)
    again = sortal.edit(fit, fit, rename={1: named(fit)[1]})
    for part in ("segments", "profile", "findings", "outcomes", "truth"):
        assert again.summary.get(part) == fit.summary.get(part)


def test_rows_that_lack_the_fits_outcome_and_kinds_can_still_be_described(customers):
    fit = sortal.segment(
        customers, k=2, method="kmeans", outcome="visits", truth="plan", kind="visits=number"
    )
    later = customers.drop("visits").with_columns(plan=None)
    assert sortal.edit(fit, later, rename="1=Most").summary["outcomes"] == ["Churn"]


def test_without_data_the_sizes_are_the_fits_though_it_was_weighted(customers):
    fit = sortal.segment(customers, k=2, method="kmeans", row_weight="visits")
    sizes = [own["size"] for own in fit.summary["segments"]]
    assert sortal.edit(fit, rename="1=Most").rows["size"].to_list() == sizes


def test_a_short_form_of_merged_segments_can_be_refitted(segmented, customers):
    short = sortal.shorten(sortal.edit(segmented, merge="2,3"), customers, n=1)
    refit = sortal.segment(customers, like=short)
    assert (refit.rows["segment"] == short.rows["segment"]).mean() > 0.9


def test_a_question_with_several_answers_keeps_its_label_and_its_part(tmp_path):
    rows = pl.DataFrame({"media": ticked()[0], "x": np.arange(300) % 70})
    options = {"outcome": "media", "dictionary": {"media": "Sources"}}
    fit = sortal.segment(rows, k=2, method="kmeans", **options)
    again = sortal.edit(fit, rows, rename="1=Most")
    assert again.summary["profile"] == fit.summary["profile"]
    assert sortal.export(again, tmp_path / "book.xlsx").exists()


def test_a_results_folder_stands_for_its_rows_in_any_job(segmented, saved):
    judged = sortal.evaluate(saved, groups="segment")
    assert judged.rows["segment"].equals(segmented.rows["segment"], check_dtypes=False)
