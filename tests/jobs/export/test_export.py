import io
import json
from datetime import datetime

import numpy as np
import openpyxl
import polars as pl
import pptx
import pytest
from typer.testing import CliRunner

import sortal
from benchmarks.surveys import attitudes, items_of
from sortal.cli.main import build_app

AWKWARD = ['=HYPERLINK("x","y")', "{=1+1}", "<r><t>&</t></r>", "mailto:a", "bell\x07\uffff"]


def texts(slide):
    return " ".join(shape.text for shape in slide.shapes if shape.has_text_frame)


def charts(slide):
    return [shape.chart for shape in slide.shapes if shape.has_chart]


def sheet_behind(chart):
    return openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active


@pytest.fixture(scope="module")
def deck(saved, tmp_path_factory):
    return pptx.Presentation(sortal.export(saved, tmp_path_factory.mktemp("deck") / "a.pptx"))


def test_a_deck_has_the_findings_a_slide_for_each_segment_a_comparison_and_the_method(
    deck, segmented
):
    summary = segmented.summary
    _, findings, _, _, *each, comparison, method = deck.slides
    assert findings.shapes.title.text == summary["findings"][0]["headline"]
    for slide, segment in zip(each, summary["segments"], strict=True):
        assert segment["name"] in slide.shapes.title.text
        assert segment["gist"] in texts(slide)
        assert charts(slide)
    [table] = (shape.table for shape in comparison.shapes if shape.has_table)
    assert {"Spend", "Churn", "Visits"} <= {row.cells[0].text for row in table.rows}
    assert summary["evidence"][0] in texts(method)
    for shape in (shape for slide in deck.slides for shape in slide.shapes):
        assert shape.left + shape.width <= deck.slide_width
        assert shape.top + shape.height <= deck.slide_height


def test_a_chart_and_the_sheet_behind_it_hold_the_rows_own_figures(deck, segmented):
    totals = segmented.rows.group_by("segment").agg(pl.len(), pl.sum("spend")).sort("segment")
    [chart] = charts(deck.slides[1])
    columns = sheet_behind(chart).iter_cols(min_col=2, values_only=True)
    for series, cells, name in zip(chart.series, columns, ("len", "spend"), strict=True):
        assert list(series.values) == pytest.approx((totals[name] / totals[name].sum()).to_list())
        assert list(cells) == pytest.approx([series.name, *series.values])


def test_a_workbook_holds_numbers_and_dates_as_such(segmented, tmp_path):
    book = openpyxl.load_workbook(sortal.export(segmented, tmp_path / "new" / "a.XLSX"))
    first = segmented.rows.filter(segment=1)
    means, totals, rules = (
        {row[0]: row[1:] for row in book[name].values} for name in ("Profiles", "Totals", "Rules")
    )
    assert means["Spend"][0] == pytest.approx(first["spend"].mean())
    assert isinstance(means["Joined"][0], datetime)
    assert means["Joined"][0].date() == first["joined"].mean().date()
    assert totals["Plan: gold"][0] == (first["plan"] == "gold").sum()
    assert list(rules.values())[-1][-1] == segmented.summary["segments"][-1]["rule"]
    assert book["Summary"]["A3"].value == segmented.summary["findings"][0]["headline"]


def test_text_stays_text_in_every_cell_and_behind_every_chart(tmp_path):
    rng = np.random.default_rng(0)
    groups = rng.integers(5, size=300)
    table = {name: rng.normal(groups == at, 0.2) for at, name in enumerate(AWKWARD)}
    table |= {"group": np.array(AWKWARD)[groups], "=won": np.array(AWKWARD)[groups % 3]}
    legend = {AWKWARD[0]: {"unit": '";@'}}
    result = sortal.evaluate(
        table, groups="group", outcome=["=won"], value=[AWKWARD[0]], dictionary=legend
    )
    sheets = openpyxl.load_workbook(sortal.export(result, tmp_path / "a.xlsx")).worksheets
    slides = pptx.Presentation(sortal.export(result, tmp_path / "a.pptx")).slides
    behind = [sheet_behind(chart) for slide in slides for chart in charts(slide)]
    for group in (sheets, behind):
        cells = [cell for sheet in group for row in sheet.rows for cell in row if cell.value]
        assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
        said = " ".join(str(cell.value) for cell in cells)
        assert all(text in said for text in (*AWKWARD[:4], "bell\\x07"))


@pytest.mark.parametrize("k", [1, 45])
def test_one_segment_or_very_many_can_be_exported(k, tmp_path):
    result = sortal.segment({"x": np.linspace(-1, 1, 450)}, k=k, method="kmeans", max_k=2)
    slides = pptx.Presentation(sortal.export(result, tmp_path / "a.pptx")).slides
    assert ("Only the first 40" in texts(slides[-1])) == (k > 40)
    assert (
        openpyxl.load_workbook(sortal.export(result, tmp_path / "a.xlsx"))["Rules"].max_row == k + 3
    )


def test_a_slides_shares_are_drawn_on_one_scale_and_its_title_agrees_with_its_bars(tmp_path):
    rng, group = np.random.default_rng(0), np.arange(400) % 2
    table = {
        f"likes_{name}": rng.random(400) < own[group]
        for name, own in {"tea": np.array([0.9, 0.1]), "gin": np.array([0.0, 0.4])}.items()
    }
    table |= {"group": group, "revenue": rng.normal(5_493, 1, 400) * (1 + group)}
    result = sortal.evaluate(table, "group", value="revenue")
    _, _, value, first, *_ = pptx.Presentation(sortal.export(result, tmp_path / "a.pptx")).slides
    assert (
        len({chart.value_axis.maximum_scale for chart in charts(first)}) == 1 < len(charts(first))
    )
    assert "from 5,490 to 11,000" in value.shapes.title.text
    assert {5_490, 11_000} < set(charts(value)[0].series[0].values)


def test_a_survey_has_diverging_bars_with_the_rows_own_shares(tmp_path):
    answers, group = attitudes(items=4, k=2)
    result = sortal.evaluate(items_of(answers).with_columns(group=group), "group")
    slide = pptx.Presentation(sortal.export(result, tmp_path / "a.pptx")).slides[-2]
    chart, first = charts(slide)[0], result.summary["segments"][0]["id"]
    own = answers[group == int(first), int(chart.plots[0].categories[0][-1]) - 1]
    low, middle, high = ((own < 3).mean(), (own == 3).mean(), (own > 3).mean())
    drawn = np.array([series.values[0] for series in chart.series])
    sides = -drawn[drawn < 0].sum(), drawn[drawn > 0].sum()
    assert sides == pytest.approx((low + middle / 2, high + middle / 2), abs=1e-5)


def test_any_other_result_gives_its_reports_words_and_tables(tmp_path):
    baskets = [[AWKWARD[0], "007"]] * 30 + [["tea", "milk"]] * 50
    result = sortal.rules(baskets, output=tmp_path / "out")
    for source in (result, tmp_path / "out"):
        book = openpyxl.load_workbook(sortal.export(source, tmp_path / "a.xlsx", force=True))
        lines = {row[0]: row[1:5] for row in book["2 Rules"].values}
        assert lines[AWKWARD[0]] == ("007", 1, 2.7, 0.38)
        assert not [cell for row in book["2 Rules"].rows for cell in row if cell.data_type == "f"]
    _, lead, rules, *_ = pptx.Presentation(sortal.export(result, tmp_path / "a.pptx")).slides
    assert "100% of baskets with" in lead.shapes.title.text
    [table] = (shape.table for shape in rules.shapes if shape.has_table)
    assert len(table.rows) == 1 + len(result.rows)


def test_the_command_replaces_a_file_only_by_force_and_never_the_input(saved, tmp_path):
    def run(*words):
        return CliRunner().invoke(build_app(["export"]), ["export", *map(str, words)])

    (file := tmp_path / "a.xlsx").write_text("mine")
    assert "--force" in run(saved, file).output
    assert file.read_text() == "mine"
    assert run(saved, file, "--force").output == f"Wrote {file}\n"
    assert list(tmp_path.iterdir()) == [file]
    summary = json.loads((saved / "summary.json").read_text()) | {"input": "a.xlsx"}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    assert "is the input" in run(tmp_path, file, "--force").output


def test_what_cannot_be_exported_is_refused_with_the_reason(segmented, tmp_path):
    older = {key: own for key, own in segmented.summary.items() if key != "noun"}
    (tmp_path / "summary.json").write_text(json.dumps(older))
    for result, name, reason in (
        (segmented, "a.pdf", "must end in .pptx"),
        (segmented.model, "a.pptx", "Expected a result"),
        (tmp_path / "nowhere", "a.pptx", "not a folder that sortal wrote"),
        (tmp_path, "a.pptx", "older sortal"),
    ):
        with pytest.raises(sortal.InputError, match=reason):
            sortal.export(result, tmp_path / name)
