"""What is explored is what is finished, kept and made again."""

import shlex
from functools import partial

import numpy as np
import polars as pl
import pytest
from made_up_logs import tidy_log
from studio_server import awaited

import sortal
from sortal.cli.commands import add_command
from sortal.jobs.common import dataset
from sortal.jobs.common.mentions import as_flag, spelling
from sortal.jobs.registry import JOBS
from sortal.jobs.studio.columns import with_role
from sortal.jobs.studio.desk import Desk
from sortal.jobs.studio.recipe import POWERSHELL, RecipeStep, commands, python
from sortal.jobs.studio.review import outliers_step, ranked

EDITS = (
    {"rename": {"2": 'It\'s -o "$HOME"'}},
    {"split": 1},
    {"merge": "3,4"},
    {"describe": {"1": "They buy, a lot = often."}},
)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Desk(tmp_path) as own:
        yield own


def adopt(work, plan):
    work.adopt(plan, lambda plan: None)


def edited(work, **options):
    plan = work.plan.with_options(**options)
    for change in EDITS:
        plan = plan.with_edit(**change)
    adopt(work, plan)
    return awaited(work.stage, plan), *awaited(work.finished, plan)


def words(result):
    return [(own["id"], own["name"]) for own in result.summary["segments"]]


def by_python(steps):
    with spelling(as_flag):  # as the studio's downloads word their notes
        exec(python(steps, "again"), scope := {})
    return scope["again"]


def by_command(steps, monkeypatch):
    """Parse each line as the command would, and run it without the command's process-wide setup."""
    import typer

    monkeypatch.setattr(
        "sortal.cli.running.run_job",
        lambda job, given: job.function(
            **{name: own for name, own in given.items() if own is not None}
        ),
    )
    app = typer.Typer()
    for name in ("segment", "edit"):
        add_command(app, JOBS[name])
    for line in commands(steps, "segments").replace("\\\n", "").splitlines():
        app(shlex.split(line)[1:], standalone_mode=False)
    return pl.read_csv("segments/rows.csv")


@pytest.mark.parametrize("source", ["table", "log", "result"])
def test_the_commands_and_the_python_make_the_same_rows(
    desk, source, customers, saved, monkeypatch
):
    options = {"k": 3, "method": "kmeans", "ignore": ["plan"], "kind": {"visits": "number"}}
    if source == "log":
        options = {
            "k": 3,
            "method": "kmeans",
            "per": "customer",
            "window": "200d",
            "as_of": "2024-10-01",
        }
    (tidy_log(orders=600) if source == "log" else customers).write_csv("my data.csv")
    work = desk.open(saved if source == "result" else "my data.csv")
    stage, finished, steps = edited(work, **{} if source == "result" else options)
    assert words(finished) == words(stage.result)
    assert words(finished)[1] == (2, EDITS[0]["rename"]["2"])
    assert finished.summary["segments"][0]["sentence"] == EDITS[3]["describe"]["1"]
    added = ["segment", "segment_name"]
    assert by_command(steps, monkeypatch)[added].equals(finished.rows[added])
    assert by_python(steps).summary == finished.summary


def test_a_command_for_powershell_quotes_what_that_shell_would_read():
    options = {"rename": {1: "It's $big’"}, "merge": "3,4", "split": 2, "ignore": ["x" * 60]}
    step = RecipeStep("edit", (r"C:\my data", r"C:\a.csv"), options)
    assert commands([step], "out", POWERSHELL).splitlines() == [
        r"sortal edit 'C:\my data' C:\a.csv --rename '1=It''s $big’’' --merge '3,4' --split 2 `",
        f"    --ignore {'x' * 60} -o out",
    ]


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_CELLS", 0)
    monkeypatch.setattr(dataset, "MIN_SAMPLE_ROWS", 400)


def test_each_solution_on_the_sample_has_the_numbers_and_names_of_all_rows(desk, small_sample):
    """The groups are so near in size that the sample has them in another order."""
    rng, sizes = np.random.default_rng(0), [503, 502, 501, 500]
    points = np.repeat(30.0 * np.eye(4), sizes, axis=0) + rng.normal(size=(sum(sizes), 4))
    pl.DataFrame(points + 50, schema=["spend", "visits", "calls", "age"]).write_csv("a.csv")
    work = desk.open("a.csv")
    for plan in (work.plan, work.plan.with_options(solution="B")):
        shown, (finished, steps) = awaited(work.stage, plan).result, awaited(work.finished, plan)
        assert (len(shown.table), shown.summary["n_rows"]) == (400, sum(sizes))
        assert words(shown) == words(finished)
        assert shown.apply("a.csv").rows["segment"].equals(finished.rows["segment"])
        estimates = [own["size"] for own in shown.summary["segments"]]
        assert sum(estimates) == pytest.approx(sum(sizes), abs=len(estimates))
        assert plan.options or estimates != sorted(estimates, reverse=True)
    assert by_python(steps).summary == finished.summary


def test_an_edit_on_the_sample_is_the_edit_on_all_rows(desk, customers, small_sample):
    pl.concat([customers, customers[:200]]).write_csv("repeats.csv")
    stage, finished, _ = edited(desk.open("repeats.csv"), k=3, method="kmeans")
    assert (len(stage.result.table), len(finished.table)) == (400, 800)
    on_map = [words(stage.result)[at][1] for at in stage.result.pictures["map"]["segment"]]
    assert finished.rows["segment_name"].gather(stage.mapped.positions).to_list() == on_map


def test_work_is_found_again_only_for_the_same_bytes(desk, tmp_path, customers):
    customers.write_csv("a.csv")
    work = desk.open("a.csv")
    adopt(work, plan := work.plan.with_options(k=3).with_edit(split=1))
    customers.reverse().write_csv("a.csv")
    assert desk.open("a.csv").plan.edits == []
    with pytest.raises(sortal.InputError, match="has changed since"):
        desk.open(tmp_path / "a-studio")
    customers.write_csv("a.csv")
    assert desk.open("a.csv").plan == plan


def test_a_folder_of_other_files_is_left_alone(desk, tmp_path, customers):
    customers.write_csv("a.csv")
    (tmp_path / "a-studio").mkdir()
    assert desk.open("a.csv").workspace.folder.name == "a-studio-2"


def test_the_work_is_not_kept_inside_a_folder_of_data(tmp_path, customers):
    (folder := tmp_path / "exports").mkdir()
    customers.write_csv(folder / "a.csv")
    with Desk(folder) as desk:
        assert desk.open(folder).workspace.folder == tmp_path / "exports-studio"


def test_a_column_that_was_set_aside_joins_the_others_when_asked(desk, customers):
    customers.write_csv("a.csv")
    work = desk.open("a.csv")

    def rows(plan):
        return awaited(work.rows, plan)

    plan = with_role(work.plan, "visits", "describe", rows)
    assert with_role(plan, "visits", "use", rows) == work.plan
    used = rows(with_role(plan, "Churn", "use", rows)).roles.used
    assert [column.name for column in used] == ["spend", "joined", "plan", "Churn"]


def test_a_role_can_be_given_where_no_column_is_usable(desk):
    pl.DataFrame({"customer_id": range(30), "churned": ["yes", "no"] * 15}).write_csv("a.csv")
    work = desk.open("a.csv")
    with pytest.raises(sortal.InputError, match="No column can be used"):
        awaited(work.rows, work.plan)
    plan = with_role(work.plan, "churned", "use", lambda plan: awaited(work.rows, plan))
    assert plan.options == {"use": ["churned"]}


def test_a_logs_customers_get_numbers_for_labels_that_outlast_the_logs_settings(desk, monkeypatch):
    monkeypatch.setattr("sortal.jobs.studio.labelling.learn", partial(sortal.learn, model="linear"))
    monkeypatch.setattr(sortal, "learn", partial(sortal.learn, model="linear"))
    tidy_log(orders=600).write_csv("log.csv")
    work, labelling = desk.open("log.csv"), desk.labelling
    adopt(work, work.plan.with_options(per="customer"))
    awaited(labelling.begin, "worth", None)
    spend = dict(awaited(work.rows, work.plan).table.collect()["customer", "net_spend"].rows())
    adopt(work, work.plan.with_options(as_of="2024-03-01"))
    for at in range(9):
        row = awaited(labelling.next_offer)["row"]
        with pytest.raises(sortal.InputError, match="not a number"):
            labelling.answer("worth", row, "nan")
        labelling.answer("worth", row, str(-spend[labelling.sheet("worth")["customer"][at]]))
    sheet = pl.read_csv("log-studio/labels-worth.csv").drop_nulls("worth")
    assert sheet["worth"].to_list() == pytest.approx([-spend[own] for own in sheet["customer"]])
    predicted = awaited(labelling.predictions)
    assert (predicted.summary["task"], len(predicted.rows)) == ("number", len(spend))
    assert by_python([labelling.step()]).rows["predicted"].equals(predicted.rows["predicted"])
    with pytest.raises(sortal.InputError, match="other sort"):
        labelling.begin("worth", ["low", "top"])


def test_a_kind_for_a_logs_customers_does_not_stop_its_outliers(desk):
    tidy_log().write_csv("log.csv")
    work = desk.open("log.csv")
    adopt(work, work.plan.with_options(per="customer", kind={"orders": "category"}))
    again = by_python([awaited(outliers_step, work)])
    assert awaited(ranked, work).result.rows.equals(again.rows)


def test_labelling_ends_when_no_row_is_blank_and_pins_the_rows(desk):
    kinds = ["low"] * 14 + [None] * 3 + ["top"] * 13
    pl.DataFrame({"spend": range(0, 90, 3), "kind": kinds}).sample(
        30, shuffle=True, seed=0
    ).write_csv("a.csv")
    work, labelling = desk.open("a.csv"), desk.labelling
    awaited(work.dataset, work.plan)
    for classes in (["one"], ["top", "TOP"], ["top", "null"]):
        with pytest.raises(sortal.InputError):
            labelling.begin("kind", classes)
    labelling.begin("Kind", [""])
    assert labelling.round["classes"] == ["low", "top"]
    while offer := awaited(labelling.next_offer):
        labelling.answer("kind", offer["row"], "top")
    assert sorted(pl.read_csv("a-studio/labels-kind.csv")["spend"]) == [42, 45, 48]
    with pytest.raises(sortal.InputError, match="kept by row"):
        adopt(work, work.plan.with_options(header=False))


def test_a_new_search_from_a_result_keeps_its_dictionary_and_its_columns(desk, customers):
    dictionary = {
        "spend": {"label": "=Monthly bill; net", "unit": "€"},
        "visits": {"label": "-Calls", "levels": {-1: "Don't know, or refused"}},
        "plan": {"levels": ["basic", "plus", "gold"]},
    }
    options = {"k": 2, "method": "kmeans"}
    first = sortal.segment(customers, dictionary=dictionary, truth="Churn", **options)
    work = desk.open(first.save("first"))
    again, steps = awaited(work.finished, work.plan.with_options(**options))
    assert again.fitted.legends == first.fitted.legends
    assert words(again) == words(first) == words(by_python(steps))
