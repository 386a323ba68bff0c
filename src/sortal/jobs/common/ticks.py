"""A question with several answers in a cell is worked on as a yes/no column for each option.

Those columns are added to a dataset's table, and are taken off again in its result.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import polars as pl

from sortal.summaries.columns import ColumnEntry
from sortal.table.blocks.table import Table
from sortal.table.schema.infer import Assessed
from sortal.table.values.choices import Choice
from sortal.table.values.columns import Column, Level, as_text
from sortal.table.values.legends import Legend
from sortal.table.values.names import HEADER_JOINT, Names, distinct, find, find_all
from sortal.table.values.numbers import whole_if_possible

NO_YES = Level("false", ("false",)), Level("true", ("true",))
MAX_QUESTION_WORDS = 3  # a longer question is left out of its options' labels
Ticks = Mapping[str, Choice]  # by the added columns' names


def named_ticks(choices: Iterable[Choice], taken: Sequence[str]) -> dict[str, Choice]:
    choices = list(choices)
    wanted = [f"{own.question}{HEADER_JOINT}{own.option}" for own in choices]
    return dict(zip(distinct([*taken, *wanted])[len(taken) :], choices, strict=True))


def with_ticks(table: Table, ticks: Ticks) -> Table:
    spellings = {
        own.question: find(own.question, table.schema, f"The model needs {own.question}, but")
        for own in ticks.values()
    }
    questions = table.select(dict.fromkeys(spellings.values()))
    return table.beside(questions.transform(partial(_ticked, ticks, spellings)))


def _ticked(ticks: Ticks, spellings: Mapping[str, str], block: pl.DataFrame) -> pl.DataFrame:
    """Each different cell is looked into once."""
    columns: dict[str, pl.Series] = {}
    for question, spelling in spellings.items():
        cells = as_text(whole_if_possible(block[spelling])).fill_null("")
        distinct = cells.unique()
        places = cells.cast(pl.Enum(distinct)).to_physical()
        own = (name for name, choice in ticks.items() if choice.question == question)
        columns |= {name: ticks[name].is_in(distinct)[places] for name in own}
    return pl.DataFrame({name: columns[name] for name in ticks})


def assessed_ticks(table: Table, ticks: Ticks, legends: Mapping[str, Legend]) -> list[Assessed]:
    """`legends` are those of the questions."""
    counts = pl.concat(table.select(ticks).map(pl.DataFrame.sum)).sum().row(0)
    found = []
    for (name, choice), count in zip(ticks.items(), counts, strict=True):
        question = Column(choice.question, "choices", legend=legends[choice.question])
        option = question.words_for(choice.option) or choice.option
        if option.isdecimal():
            option = f"{question.label} option {option}"
        elif len(question.label.split()) <= MAX_QUESTION_WORDS:
            option = f"{question.label}{HEADER_JOINT}{option}"
        column = Column(name, "category", levels=NO_YES, legend=Legend(option), choice=choice)
        found.append(Assessed(column, "an option", sizes=(len(table) - count, count)))
    return found


def for_options(names: Names, option: str, table: Table, ticks: Ticks) -> list[str]:
    """Return the columns that an option names, with a question's options in its place."""
    return [
        own
        for name in find_all(names, table.schema, option)
        for own in [tick for tick in ticks if ticks[tick].question == name] or [name]
    ]


def as_questions(entries: list[ColumnEntry], ticks: Ticks) -> list[ColumnEntry]:
    """Give a summary one entry for each question, which is used if any of its options is."""
    options: dict[str, list[ColumnEntry]] = {}
    for entry in (entry for entry in entries if entry["name"] in ticks):
        options.setdefault(ticks[entry["name"]].question, []).append(entry)
    kept = {entry["name"]: entry for entry in entries if entry["name"] not in ticks}
    for question, own in options.items():
        used = [entry for entry in own if entry["used"]]
        why = f"{len(used)} of them used" if used else own[0]["reason"]
        reason = f"several answers in a cell, from {len(own)} options; {why}"
        whole: ColumnEntry = {
            "name": question,
            "kind": "choices",
            "used": bool(used),
            "reason": reason,
        }
        kept[question] = kept.get(question, whole) | whole
        kept[question]["options"] = [ticks[entry["name"]].option for entry in own]
    return list(kept.values())


def ticks_of(columns: Iterable[Column]) -> dict[str, Choice]:
    return {column.name: column.choice for column in columns if column.choice}


def kinds_of(columns: Iterable[Column]) -> dict[str, str]:
    """Return the kinds of the input's own columns that lie behind these."""
    return {own.source: "choices" if own.choice else own.kind for own in columns}
