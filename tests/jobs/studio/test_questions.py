"""The jobs' own messages become questions, and their answers settle them."""

import polars as pl
import pytest
import xlsxwriter
from made_up_logs import tidy_log
from studio_server import awaited

import sortal
from sortal.jobs.studio.desk import Desk
from sortal.jobs.studio.plan import Plan
from sortal.jobs.studio.questions import question, worded
from sortal.jobs.studio.settings import settings_for, with_setting

UNIX_TIMES = (
    tidy_log().with_columns(pl.col("date").cast(pl.Date).dt.epoch("s")).rename({"date": "t"})
)


@pytest.fixture
def opened(tmp_path):
    def open_file(content, name="a.csv"):
        (tmp_path / name).write_bytes(content)
        return desk.open(tmp_path / name)

    with Desk(tmp_path) as desk:
        yield open_file


@pytest.mark.parametrize(
    ("content", "options", "buttons"),
    [
        (b"a;b\n1.250;2\n3.500;4\n", {}, ["Decimal mark: point", "Decimal mark: comma"]),
        (b"a,b\n01/02/2024,2\n05/03/2024,4\n", {}, ["Dates: day-first", "Dates: month-first"]),
        (UNIX_TIMES.write_csv().encode(), {"per": "customer", "date": "t"}, ["Read t as date"]),
    ],
    ids=["decimal", "dates", "kind"],
)
def test_each_answer_to_an_error_settles_it(opened, content, options, buttons):
    work, plan = opened(content), Plan(options)
    with pytest.raises(sortal.InputError) as stopped:
        awaited(work.rows, plan)
    asked = question(str(stopped.value), plan, UNIX_TIMES.columns)
    assert [answer.words for answer in asked.answers] == buttons
    assert "--" not in asked.words
    for answer in asked.answers:
        [change] = answer.changes.items()
        assert len(awaited(work.rows, with_setting(plan, *change)).table) > 1


def test_a_workbooks_other_sheets_are_offered(opened, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "made.xlsx") as book:
        for name, rows in (("May", 5), ("June", 9)):
            pl.DataFrame({"spend": range(rows)}).write_excel(book, name)
    work = opened((tmp_path / "made.xlsx").read_bytes(), "a.xlsx")
    lines = awaited(work.dataset, work.plan)
    asked = question(lines.reading_notes[0], work.plan)
    assert asked.words.endswith("'June' was read.") and asked.settings == ["sheet"]
    assert settings_for(lines, None)["sheet"].choices == ("May", "June")


def test_flags_side_by_side_are_one_answer():
    asked = question("It counts once. To add up, give --price a --ignore b.", Plan(), ["a", "b"])
    assert [own.changes for own in asked.answers] == [{"price": "a", "ignore": "b"}]


def test_a_remedy_that_no_screen_offers_is_left_out_and_a_columns_name_is_not_a_flag():
    assert question("They are hidden, unless you give --show-ids.", Plan()).words == (
        "They are hidden."
    )
    assert worded("--value needs numbers, and net --value is not.", ["net --value"]) == (
        "“What a row is worth” needs numbers, and net --value is not."
    )
