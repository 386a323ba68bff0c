"""Read --dictionary and --noun into a dataset."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from sortal.errors import InputError
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.options import Source
from sortal.report.wording import some_of
from sortal.table.blocks.table import Table
from sortal.table.io.concat import read_files
from sortal.table.io.frames import as_frame
from sortal.table.purchases.rollup import MEANINGS
from sortal.table.values.legends import Legend, plural
from sortal.table.values.names import folded, match
from sortal.table.values.read_options import ReadOptions, ReadReport

PARTS = ("label", "unit", "levels")
MAX_NOUN_LENGTH = 30
_LEVEL_BREAKS = (r"[|\n]", ";", r" < ", r",(?!\d{3}\b)")  # the first that a cell has
_CODED = re.compile(r"([^=]*[^=<>\s])\s*=\s*(\S.*)")  # but "<=50K" is a value


def with_dictionary(dataset: Dataset, source: Source, noun: str | None) -> Dataset:
    if noun is not None:
        if not 0 < len(noun := " ".join(str(noun).split())) <= MAX_NOUN_LENGTH:
            raise InputError("--noun takes a word or two for the rows, such as customers.")
        dataset = replace(dataset, given_noun=plural(noun))
    if source is None:
        return dataset
    legends = _legends(_lines(source, read_report := ReadReport()))
    known = [*dataset.table.schema, *MEANINGS]
    shares = tuple(f"{name} " for name in known)  # a log's, such as "coupon yes share"
    own = [name for name in legends if not (name.startswith(shares) and name.endswith(" share"))]
    strangers = [name for name in own if not match(name, known)]
    if len(strangers) == len(legends):
        raise InputError(
            f"--dictionary names no column of {dataset.name}. "
            f"Its columns are {some_of(list(dataset.table.schema), 8)}."
        )
    note = f"--dictionary names columns that are not in the data: {some_of(strangers, 8)}."
    dataset = dataset.with_paths(read_report.paths).with_notes([note] if strangers else [])
    return replace(dataset, legends=legends)


def as_dictionary(legends: Mapping[str, Legend]) -> Table:
    """Return the table that is read as these legends."""

    def levels(legend: Legend) -> str:
        parts = (value if value == words else f"{value}={words}" for value, words in legend.levels)
        return "".join(f"{part}|" for part in parts)

    lines = [(name, own.label, own.unit, levels(own)) for name, own in legends.items()]
    return Table.of(pl.DataFrame(lines, ["column", *PARTS], orient="row"))


def _lines(source: Source, read_report: ReadReport) -> Iterable[Mapping[str, Any]]:
    if isinstance(source, Mapping) and not isinstance(source.get("column"), list | tuple):
        return [
            {"column": name, **(own if isinstance(own, Mapping) else {"label": own})}
            for name, own in source.items()
        ]
    if isinstance(source, str | os.PathLike):
        reading = ReadOptions(header=True, expected=("column",), stream=False)
        frame = read_files(os.fspath(source), reading, read_report).collect()
    else:
        frame = as_frame(source)
    found = {own: part for part in ("column", *PARTS) if (own := match(part, frame.columns))}
    if "column" not in found.values() or len(found) < 2:
        raise InputError(
            "--dictionary needs a table with `column` and any of `label`, `unit` and `levels`; "
            f"this one has {some_of(frame.columns, 8)}."
        )
    return frame.select(list(found)).rename(found).to_dicts()


def _legends(lines: Iterable[Mapping[str, Any]]) -> dict[str, Legend]:
    legends: dict[str, Legend] = {}
    for line in lines:
        if unknown := line.keys() - {"column", *PARTS}:
            raise InputError(f"--dictionary takes label, unit and levels, not {min(unknown)}.")
        name, label, unit = (_text(line.get(part)) for part in ("column", "label", "unit"))
        legend = Legend(label, unit, _levels(name, line.get("levels")))
        if name and legends.setdefault(name, legend) != legend:
            raise InputError(f"--dictionary has two different lines for {name}.")
    return legends


def _levels(name: str, given: Any) -> tuple[tuple[str, str], ...]:
    """Read `Never|Often` or `1=Never|2=Often`; in Python also a list or a mapping."""
    if isinstance(given, Mapping):
        pairs = [(_text(value), _text(words)) for value, words in given.items()]
    else:
        if not isinstance(given, list | tuple):
            text = str(given) if _text(given) else ""
            given = re.split(next((b for b in _LEVEL_BREAKS if re.search(b, text)), "\n"), text)
        parts = [(part, _CODED.fullmatch(part)) for part in map(_text, given) if part]
        pairs = [(coded[1], coded[2]) if coded else (part, part) for part, coded in parts]
    if len({folded(value) for value, _ in pairs}) < len(pairs):
        raise InputError(f"--dictionary lists one of the levels of {name} twice.")
    return tuple(pairs)


def _text(cell: Any) -> str:
    return "" if cell is None or cell != cell else " ".join(str(cell).split())
