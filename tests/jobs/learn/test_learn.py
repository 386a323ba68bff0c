import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import datasets, metrics

import sortal

MODELS = ["centroid", "linear", "tree", "forest", "boosting", "network"]


def frame(points, **columns):
    names = [f"x{at}" for at in range(points.shape[1])]
    return pl.DataFrame(points, schema=names, orient="row").with_columns(**columns)


def only(rows, labels):
    return pl.Series(labels).scatter(np.setdiff1d(np.arange(len(labels)), rows), None)


def chancy(rows, seed=0, shift=0.0):
    """Labels that are drawn with a known chance, so no model can be always right."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, 3))
    hits = rng.random(rows) < 1 / (1 + np.exp(shift - 2 * points[:, 0] - points[:, 1]))
    return frame(points, y=pl.Series(np.where(hits, "yes", "no")))


def amounts(rows, seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(1, 10, (rows, 2))
    return frame(points, y=10 * points[:, 0] + rng.normal(0, points[:, 0]))


def test_the_worked_example():
    rng = np.random.default_rng(7)
    points = np.vstack(
        [rng.normal((2, 20), (1, 5), (30, 2)), rng.normal((12, 60), (2, 10), (30, 2))]
    )
    table = frame(points, kind=np.repeat(["casual", "loyal"], 30))
    result = sortal.learn(table, "kind", model="centroid")
    centres = {
        each["name"]: [round(mean, 1) for mean in each["centre"].values()]
        for each in result.summary["classes"]
    }
    assert centres == {"casual": [1.7, 19.4], "loyal": [11.8, 59.1]}
    assert result.apply({"x0": [10], "x1": [55]}).rows["predicted"].to_list() == ["loyal"]


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_predicts_the_same_and_holds_no_pickle(make_customers, model, tmp_path):
    table = make_customers(120)
    result = sortal.learn(table, "plan", model=model, output=tmp_path / "out")
    again = sortal.load(tmp_path / "out" / "model.sortal").apply(table.drop("plan"))
    added = [name for name in result.rows.columns if name not in (*table.columns, "label_doubt")]
    assert_frame_equal(again.rows.select(added), result.rows.select(added))
    assert result.summary["model"] == model and result.summary["figures"]["accuracy"] > 0.75
    with zipfile.ZipFile(tmp_path / "out" / "model.sortal") as archive:
        for name in archive.namelist():
            assert b"example.com" not in archive.read(name)
            if not name.endswith(".json"):
                np.load(archive.open(name), allow_pickle=False)


def test_a_category_is_told_from_a_number_and_can_be_overruled():
    table = amounts(100, 0)
    stars = table.with_columns((pl.col("y") // 30).cast(pl.Int64))
    assert sortal.learn(table, "y", model="linear").summary["task"] == "number"
    assert sortal.learn(stars, "y", model="linear").rows["predicted"].dtype == pl.Int64
    assert "low" in sortal.learn(stars, "y", model="linear", task="number").rows.columns


def test_low_to_high_covers_nine_new_rows_in_ten(tmp_path):
    result, new = sortal.learn(amounts(1200, 0), "y", model="linear"), amounts(4000, 1)
    rows = sortal.apply(result.save(tmp_path / "out"), new).rows
    covered = rows["y"].is_between(rows["low"], rows["high"])
    assert covered.mean() == pytest.approx(0.9, abs=0.03)
    assert covered.filter(rows["x0"] > 8).mean() > 0.85  # where the errors are widest
    figures = result.summary["figures"]
    assert figures["low"] < (rows["y"] - rows["predicted"]).abs().mean() < figures["high"]


@pytest.mark.parametrize("model", ["centroid", "forest"])
def test_confidence_is_calibrated(model):
    rows = sortal.learn(chancy(800), "y", model=model).apply(chancy(5000, 1)).rows
    for part in rows.sort("confidence").iter_slices(1250):
        right = (part["predicted"] == part["y"]).mean()
        assert part["confidence"].mean() == pytest.approx(right, abs=0.07)


def test_labels_that_are_noise_get_no_credit():
    rng = np.random.default_rng(0)
    table = frame(rng.normal(size=(120, 20)), y=rng.integers(2, size=120))
    figures = sortal.learn(table, "y").summary["figures"]
    assert figures["low"] < 0.5 < figures["high"]


def test_a_rare_class_gets_precision_recall_and_a_threshold():
    table, new = chancy(8000, shift=3.5), chancy(5000, 1, shift=3.5)
    result = sortal.learn(table, "y", model="linear", threshold=0.2)
    rows, figures = result.apply(new).rows, result.summary["figures"]
    said, truth = rows["predicted"] == "yes", rows["y"] == "yes"
    assert (said == (rows["probability_yes"] >= 0.2)).all()
    assert figures["is_rare"] and figures["baseline"] == (table["y"] == "no").mean()
    assert figures["precision"] == pytest.approx(metrics.precision_score(truth, said), abs=0.07)
    assert figures["recall"] == pytest.approx(metrics.recall_score(truth, said), abs=0.07)
    top = (rows.top_k(500, by="probability_yes")["y"] == "yes").mean()
    assert figures["top_decile_lift"] == pytest.approx(top / truth.mean(), rel=0.15)


def test_a_column_that_gives_the_target_away_is_flagged():
    table = chancy(300).with_columns(desk=pl.col("y").replace({"yes": "sales", "no": "none"}))
    assert sortal.learn(table, "y", model="linear").summary["leaks"] == ["desk"]


def test_columns_that_matter_come_first():
    found = sortal.learn(chancy(600), "y", model="linear").summary["importance"]
    assert [each["name"] for each in found] == ["x0", "x1", "x2"]


def test_flipped_labels_are_doubted_and_contradictions_listed(tmp_path):
    points, labels = datasets.make_blobs(200, centers=[(0, 0), (6, 0), (0, 6)], random_state=0)
    flipped = np.arange(200) % 10 == 0
    table = frame(points, y=np.where(flipped, (labels + 1) % 3, labels))
    table = pl.concat([table, table[5].with_columns(y=(pl.col("y") + 1) % 3)])
    result = sortal.learn(table, "y", model="linear", output=tmp_path / "out")
    assert metrics.average_precision_score(flipped, result.rows["label_doubt"][:200]) > 0.95
    assert result.summary["contradictions"] == [[5, 200]]
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "5, 200" in page and "numbered from 0" in page and "numbered from 1" not in page
    for doubted in result.summary["doubtful_labels"]:
        assert result.rows["label_doubt"][doubted["row"]] == round(doubted["doubt"], 4)


def test_dims_keeps_only_the_main_directions():
    rng = np.random.default_rng(0)
    main, minor = rng.normal(size=(2, 300))
    table = frame(np.column_stack([main + minor / 4, main - minor / 4]), y=minor > 0)
    one, two = (sortal.learn(table, "y", model="linear", dims=dims) for dims in (1, 2))
    assert one.summary["figures"]["accuracy"] < 0.65 < 0.9 < two.summary["figures"]["accuracy"]


def test_unlabelled_rows_carry_four_labels_round_two_rings():
    points, labels = datasets.make_circles(600, noise=0.04, factor=0.4, random_state=0)
    known = np.r_[np.flatnonzero(labels)[:2], np.flatnonzero(labels == 0)[:2]]
    result = sortal.learn(frame(points, y=only(known, labels)), "y")
    assert (result.rows["predicted"] == labels).mean() > 0.97
    assert result.summary["used_unlabelled_rows"] and result.summary["figures"] is None
    assert result.rows["label_doubt"].count() == 4


def test_the_figures_are_those_of_the_model_that_was_asked_for():
    points, labels = datasets.make_circles(600, noise=0.04, factor=0.4, random_state=0)
    result = sortal.learn(frame(points, y=only(range(100), labels)), "y", model="linear")
    assert result.summary["figures"]["accuracy"] < 0.75  # no line parts two rings
    assert result.rows["confidence"].mean() < 0.75


def test_unlabelled_rows_are_left_out_where_the_classes_cut_across_the_groups():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1000, 6)) + 8 * rng.integers(2, size=(1000, 1))
    labels = points[:, 0] - points[:, 1] > 0
    result = sortal.learn(frame(points, y=only(range(150), labels)), "y")
    assert not result.summary["used_unlabelled_rows"]
    assert (result.rows["predicted"] == labels).mean() > 0.9


def test_a_row_that_no_label_reaches_gets_low_confidence():
    points, group = datasets.make_blobs(300, centers=[(0, 0), (20, 0), (-20, 20)], random_state=0)
    known = np.r_[np.flatnonzero(group == 0)[:5], np.flatnonzero(group == 1)[:5]]
    confidence = sortal.learn(frame(points, y=only(known, group)), "y").rows["confidence"]
    assert confidence.filter(group == 2).max() < 0.6 < 0.8 < confidence.filter(group < 2).median()


@pytest.fixture(scope="module")
def labelled(customers):
    """The table without its labels, and a sheet that was picked from it and filled in."""
    table = customers.drop("plan")
    sheet = sortal.pick(table, n=12, audit=40).rows
    return table, sheet.with_columns(label=customers["plan"].gather(sheet["row"]))


def test_a_sheet_may_be_sorted_and_saved_again(labelled, customers, tmp_path):
    table, sheet = labelled
    sheet.sort("spend").write_excel(tmp_path / "sheet.xlsx")
    pl.concat([sheet.reverse(), sheet.clear(2)]).with_columns(pl.col("spend").round(1)).write_csv(
        tmp_path / "sheet.csv", separator=";", decimal_comma=True, date_format="%d.%m.%Y"
    )
    for name in ("sheet.xlsx", "sheet.csv"):
        rows = sortal.learn(table, "plan", labels=tmp_path / name, model="linear").rows
        assert rows["plan"].equals(only(sheet["row"], customers["plan"]))


def test_the_sheets_own_label_column_is_read_where_the_data_has_the_target_too():
    table = chancy(100).with_columns(y=pl.lit(None, pl.String), label=pl.lit("other"), row=1)
    sheet = sortal.pick(table, n=10).rows.with_columns(sortal_label=pl.col("x0") > 0)
    assert sortal.learn(table, "y", labels=sheet).summary["n_labelled"] == 10


def test_a_sheet_from_other_data_is_refused(labelled, make_customers):
    table, sheet = labelled
    for other in (table.reverse(), table[:100], make_customers(seed=1), chancy(600)):
        with pytest.raises(sortal.InputError, match="other data"):
            sortal.learn(other, "kind", labels=sheet)


def test_with_picked_labels_only_audit_rows_are_quoted(labelled):
    table, sheet = labelled
    summary = sortal.learn(table, "plan", labels=sheet, model="linear").summary
    assert (summary["tested_on"], summary["n_tested"], summary["n_labelled"]) == ("audit", 40, 52)
    audit = sheet.filter(picked_for="audit")["label"].to_list()
    counts = [audit.count(each["name"]) for each in summary["classes"]]
    assert np.sum(summary["figures"]["confusion"], axis=1).tolist() == counts
    unmarked = sheet.with_columns(picked_for=pl.lit("typical"))
    summary = sortal.learn(table, "plan", labels=unmarked, model="linear").summary
    assert summary["figures"] is None and "audit=" in summary["why_untested"]


def test_a_class_that_only_the_audit_found_is_learnt():
    table = chancy(1000, shift=2)
    sheet = sortal.pick(table.drop("y"), n=20, audit=100).rows
    sheet = sheet.with_columns(label=table["y"].gather(sheet["row"]))
    sheet = sheet.filter((pl.col("picked_for") == "audit") | (pl.col("label") == "no"))
    rows = sortal.learn(table.drop("y"), "y", labels=sheet, model="linear").rows
    assert metrics.roc_auc_score(table["y"] == "yes", rows["probability_yes"]) > 0.8
    right = (rows["predicted"] == table["y"]).mean()
    assert rows["confidence"].mean() == pytest.approx(right, abs=0.07)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("plan", {"model": "svm"}, "model= must be"),
        ("plan", {"threshold": 0.3}, "two classes"),
        ("plan", {"task": "number"}, "task='number'"),
        ("plan", {"dims": 1.5}, "dims="),
        ("spend", {"model": "centroid"}, "predicts a category"),
        ("currency", {}, "two different values"),
        ("nowhere", {}, "nowhere"),
    ],
)
def test_mistakes_are_named(customers, target, options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.learn(customers, target, **options)


def test_the_walk_in_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "learn.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), names := {})
    assert names["learnt"].summary["tested_on"] == "audit"
    assert (names["placed"].rows["predicted"] == names["new_kinds"]).mean() > 0.9


def test_labels_that_may_have_been_picked_are_not_quoted():
    table = chancy(1500)

    def summary(rows, then=lambda table: table, **options):
        data = then(table.with_columns(y=only(rows, table["y"])))
        return sortal.learn(data, "y", model="linear", **options).summary

    scattered = np.random.default_rng(0).choice(1500, 60, replace=False)
    assert "random_labels=" in summary(scattered)["why_untested"]
    assert summary(scattered, lambda table: table.sort("y"))["figures"] is None
    assert summary(scattered, random_labels=True)["n_tested"] == 60
    first = summary(range(60))
    assert first["n_tested"] == 60 and "unlike" not in str(first["notes"])
    picked = sortal.pick(table.drop("y"), n=60).summary["picked"]
    assert summary(picked, lambda table: table.sort(pl.col("y").is_null()))["figures"] is None


def test_an_audit_is_found_again_among_pasted_labels():
    table = chancy(1500)
    made = sortal.pick(table.drop("y"), n=20, audit=50).summary
    pasted = table.with_columns(y=only(made["picked"], table["y"]))
    summary = sortal.learn(pasted, "y", model="linear").summary
    assert summary["tested_on"] == "audit"
    counts = [(table["y"].gather(made["audit"]) == name).sum() for name in ("no", "yes")]
    assert np.sum(summary["figures"]["confusion"], axis=1).tolist() == counts


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_minus_one_beside_classes_is_no_label(dtype):
    points, kind = datasets.make_blobs(90, centers=[(0, 0), (9, 0), (0, 9)], random_state=0)
    table = frame(points, y=pl.Series(np.where(np.arange(90) < 12, kind, -1)).cast(dtype))
    result = sortal.learn(table, "y", model="centroid")
    assert (result.rows["predicted"].cast(pl.Float64) == kind).all()
    assert result.rows["y"].equals(table["y"]) and "is -1 in 78 rows" in str(
        result.summary["notes"]
    )
    assert min(sortal.pick(table, n=5, target="y").summary["picked"]) >= 12


@pytest.mark.parametrize("values", [(-1, -1, 1), (-1, 0, 1), (-1, -1, -1, -1, -2, 0, 1)])
def test_minus_one_is_a_class_beside_one_other_or_in_a_minority_or_on_a_scale(values):
    table = frame(np.random.default_rng(0).normal(size=(42, 2)), y=np.resize(values, 42))
    assert sortal.learn(table, "y", model="centroid").summary["n_labelled"] == 42


def bent(rows, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, 2))
    return frame(points, y=points[:, 0] + np.abs(points[:, 1]) + rng.normal(size=rows))


@pytest.mark.parametrize("make", [chancy, bent])
def test_models_that_cannot_be_told_apart_are_averaged(make, tmp_path):
    result, new = sortal.learn(make(60, 0), "y", output=tmp_path / "out"), make(300, 1)
    kinds, model = result.summary["averaged"], sortal.load(tmp_path / "out")
    assert result.summary["model"] == "average" and len(kinds) > 1
    rows = model.apply(new).rows
    assert_frame_equal(rows, result.apply(new).rows)
    if make is bent:
        alone = [sortal.learn(make(60, 0), "y", model=kind).apply(new).rows for kind in kinds]
        mean = np.mean([each["predicted"] for each in alone], axis=0)
        np.testing.assert_allclose(rows["predicted"], mean, rtol=1e-6)
    else:
        assert metrics.roc_auc_score(new["y"] == "yes", rows["probability_yes"]) > 0.8


def test_labels_from_one_part_of_the_data_get_a_warning():
    table = chancy(1500).sort("x2")
    summary = sortal.learn(table.with_columns(y=only(range(100), table["y"])), "y").summary
    assert "unlike the others" in str(summary["notes"])


def test_a_few_labels_that_are_ages_are_amounts():
    table = amounts(200, 0).with_columns(pl.col("y").clip(1, 99).cast(pl.Int64))
    result = sortal.learn(table.with_columns(y=only(range(12), table["y"])), "y")
    assert result.summary["task"] == "number"


def test_an_amount_that_is_never_negative_is_not_predicted_to_be():
    table = amounts(300, 0).with_columns((pl.col("y") - 50).clip(0))
    assert sortal.learn(table, "y", model="linear").rows["predicted", "low"].min().row(0) == (0, 0)
    assert sortal.learn(table.with_columns(-pl.col("y")), "y", model="linear").rows["low"].min() < 0


def test_the_column_behind_a_rare_class_is_found_among_many():
    points = np.random.default_rng(0).normal(size=(1000, 100))
    table = frame(points, y=points[:, 99] + points[:, 98] > 2.5)
    found = sortal.learn(table, "y", model="linear").summary["importance"]
    assert {each["name"] for each in found[:2]} == {"x98", "x99"}


def test_a_filled_sheet_may_be_the_data_itself(labelled):
    sheet = labelled[1]
    wrong = sheet["label"].filter(sheet["label"] != sheet["label"][3])[0]
    sheet = sheet.with_columns(sheet["label"].clone().scatter(3, wrong))
    summary = sortal.learn(sheet, "label", model="linear").summary
    assert sheet["row"][3] in [each["row"] for each in summary["doubtful_labels"]]
    used = {each["name"] for each in summary["columns"] if each["used"]}
    assert used == {"visits", "spend", "joined"} and summary["n_tested"] == 40


def test_a_class_that_is_never_found_is_named_though_accuracy_is_high():
    points = np.random.default_rng(0).normal(size=(600, 2))
    labels = np.where(np.arange(600) < 9, "rare", np.where(points[:, 0] > 0, "a", "b"))
    summary = sortal.learn(frame(points, y=labels), "y", model="linear").summary
    assert summary["figures"]["accuracy"] > 0.95 and "“rare” (0 of 9)" in str(summary["notes"])


def test_more_labels_are_not_asked_for_where_hardly_any_error_is_left():
    points, labels = datasets.make_blobs(300, centers=[(0, 0), (9, 0)], random_state=0)
    curve = sortal.learn(frame(points, y=labels), "y", model="linear").summary["learning_curve"]
    assert not curve["more_would_help"]


def test_more_labels_are_not_promised_to_help_where_no_row_is_wrong():
    rows = {"x": np.r_[np.arange(10), 100 + np.arange(10)], "y": ["near"] * 10 + ["far"] * 10}
    found = sortal.learn(rows, target="y", model="linear")
    assert found.summary["figures"]["accuracy"] == 1
    assert "help" not in found.view.more_labels()
