"""Decide which rows a test must keep apart: later from earlier, and one group from another."""

import shlex
from dataclasses import replace

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.jobs.learn.training_data import TrainingData
from sortal.learning.concept_drift import excess_loss
from sortal.supervised.splits import Split
from sortal.table.schema.roles import MAX_OTHER, Role
from sortal.table.values import name_hints
from sortal.table.values.columns import Column, as_floats, as_text, identifiers, level_key
from sortal.table.values.names import find, find_all, match

NONE = "none"
MIN_GROUPS = 10  # with fewer, a column is a category that new rows will share
MIN_REPEATS = 0.02  # of the rows; fewer cannot flatter a figure
MAX_DATES = 3  # columns that are tried
_SUBJECT = "(subject|participant|respondent|household)( ?(id|no|nr|number))?"
_NAME_PART = "(.* )?((first|last|middle|given|family|sur|fore|nick) ?name|vorname|nachname|prénom)"
_NOT_THE_ROWS_DATE = (
    r"(.* )?(\w*birth\w*|dob|born|geburts\w*|last|latest|recent|next|updated|modified|expir\w*"
    r"|due|end|until|renew\w*|cancel\w*|churn\w*)( .*)?"
)
# In a table of customers as they stand today, such a date gives their tenure.
_A_START = (
    r"(.* )?(join\w*|since|sign(ed)? ?up|regist\w*|enrol\w*|hired?|first|founded|built"
    r"|(customer|member|account) (start|open|creat)\w*)( .*)?|dt customer"
)


def with_split(
    data: TrainingData, time: str | None, group: str | None, is_picked: bool, notes: list[str]
) -> TrainingData:
    """`time` and `group` are the options. Picked labels are for the table's own rows, and so get
    no split by time unless it is asked for."""
    group = _usual_group(data, notes) if group is None else _named(data, group, "--group")
    if group:
        data = _by_group(data, group)
    if time is not None:
        time = _named(data, time, "--time")
    elif not is_picked:
        time = _usual_time(data, notes)
    return _by_time(data, time) if time else data


def _named(data: TrainingData, name: str, option: str) -> str | None:
    schema = data.dataset.table.schema
    if str(name).casefold() == NONE and not match(name, schema):
        return None
    if (name := find(name, schema, option)) == data.target.name:
        raise InputError(f"{option} names {name}, but it is also the target.")
    return name


def _cells(data: TrainingData, name: str) -> pl.Series:
    return data.sample.frame[name].head(len(data.positions))


def _groups(data: TrainingData, name: str) -> Array:
    """Return a code for each labelled row. One with a blank is a group of its own."""
    cells = as_text(identifiers(_cells(data, name)))
    keys = {text: level_key(text) for text in cells.drop_nulls().unique()}
    codes: dict[str | int, int] = {}
    own = (row if text is None else keys[text] for row, text in enumerate(cells))
    return np.array([codes.setdefault(key, len(codes)) for key in own])


def _is_someone(name: str) -> bool:
    return name_hints.names_a_customer(name) or name_hints.says(name, _SUBJECT)


def _identifies(role: Role) -> bool:
    column = role.column
    if column.is_category:
        return _is_someone(column.name) or role.other_share > MAX_OTHER
    return column.kind == "identifier" and not name_hints.says(column.name, _NAME_PART)


def _usual_group(data: TrainingData, notes: list[str]) -> str | None:
    """Of identifiers that repeat, take a person's, and then the one with the largest groups."""
    found = []
    for role in data.dataset.roles.all:
        name = role.column.name
        if name == data.target.name or not _identifies(role):
            continue
        if (cells := _cells(data, name)).n_unique() > (1 - MIN_REPEATS) * len(cells):
            continue
        sizes = np.bincount(_groups(data, name))
        if MIN_GROUPS <= len(sizes) <= (1 - MIN_REPEATS) * len(cells) > 2 * sizes.max():
            found.append((not _is_someone(name), len(sizes), name))
    if not found:
        return None
    name = min(found)[-1]
    notes.append(
        f"{name} repeats, so the model was tested on values of it that it had not seen. "
        "If new rows will be of the same ones, add --group none."
    )
    return name


def _by_group(data: TrainingData, name: str) -> TrainingData:
    """A new group's name says nothing, so it is no input unless --use names it."""
    dataset, training, groups = data.dataset, data.training, _groups(data, name)
    if not groups.any():
        raise InputError(f"--group needs labels in at least two groups, and {name} has one.")
    asked = find_all(dataset.use, list(dataset.table.schema), "--use")
    columns = [own for own in training.columns if own.name != name or own.is_embedded]
    if name not in asked and 0 < len(columns) < len(training.columns):
        dataset = dataset.leaving_out({name: "its rows were kept together in the test"})
    else:
        columns = training.columns
    training = replace(training, columns=columns, split=Split(groups=groups))
    return replace(data, dataset=dataset, training=training, group=name)


def _is_date(column: Column) -> bool:
    return column.kind == "date" and column.unit != "time"


def _times(data: TrainingData, name: str) -> Array:
    column, cells = data.dataset.roles[name].column, _cells(data, name)
    return column.values(cells.to_frame()) if column.is_measure else as_floats(cells, "number")


def _usual_time(data: TrainingData, notes: list[str]) -> str | None:
    """Of the columns that may date a row, take the one along which the target moves most."""
    names = [
        role.column.name
        for role in data.dataset.roles.all
        if _is_date(role.column) and not name_hints.says(role.column.name, _NOT_THE_ROWS_DATE)
    ]
    excess = {
        name: excess_loss(data.training, _times(data, name)) for name in sorted(names)[:MAX_DATES]
    }
    moving = sorted(filter(excess.get, excess), key=excess.__getitem__, reverse=True)
    if not moving:
        return None
    name = next((own for own in moving if not name_hints.says(own, _A_START)), None)
    if name is None:
        notes.append(
            f"{data.target.name} differs by {moving[0]}, which was taken for a trait of each row. "
            f"If you will predict for later ones, add --time {shlex.quote(moving[0])}: "
            "the error is greater."
        )
        return None
    notes.append(
        f"{data.target.name} moves with {name}, so the model was tested on later rows than it "
        "learnt from. If new rows will be of the same dates, add --time none."
    )
    return name


def _by_time(data: TrainingData, name: str) -> TrainingData:
    training, times = data.training, _times(data, name)
    known = times[~np.isnan(times)]
    if data.dataset.roles[name].column.unit == "time" or len(np.unique(known)) < 2:
        raise InputError(
            f"--time needs dates or numbers that differ among the labelled rows. {name} has none."
        )
    split = replace(training.split, times=times)
    if not split.folds(training.targets, training.classes, 1):
        raise InputError(
            f"No labelled row is later by {name} than one of another {data.group}. "
            "Add --time none or --group none."
        )
    return replace(data, training=replace(training, split=split, trend=name), time=name)
