"""The options of `segment` that a page may set, and which of them apply to a table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from sortal.errors import InputError
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.segment.options import SegmentMethod
from sortal.jobs.studio.plan import Options, Plan
from sortal.table.schema.set_aside import SAMPLING_WEIGHT
from sortal.table.values.read_options import DATE_ORDERS


@dataclass(frozen=True)
class Setting:
    """With no choices, it is typed."""

    name: str
    label: str
    choices: tuple[str, ...] = ()
    unset: str = "Automatic"


ENCODINGS = (
    *("utf-8", "utf-16-le", "utf-16-be", "windows-1252", "windows-1250", "windows-1251"),
    *("windows-1253", "windows-1254", "windows-1255", "windows-1256", "windows-1257"),
    *("mac-roman", "shift-jis", "gb18030", "big5", "euc-kr"),
)
READING = (
    Setting("sheet", "Sheet"),
    Setting("dates", "Dates", DATE_ORDERS),
    Setting("decimal", "Decimal mark", ("point", "comma")),
    Setting("header", "First row holds names", ("yes", "no")),
    Setting("separator", "Separator", (",", ";", "tab", "|", "space")),
    Setting("encoding", "Encoding", ENCODINGS),
)
LOG_COLUMNS = (
    Setting("per", "One row for each", unset="Line, as it is"),
    Setting("date", "Date"),
    Setting("order", "Order"),
    Setting("amount", "Amount"),
    Setting("quantity", "Quantity"),
    Setting("price", "Unit price"),
)
PERIOD = (
    Setting("window", "Period", unset="All, or such as 90d or 12m"),
    Setting("as_of", "Last day", unset="The log's, or such as 2025-12-31"),
)
METHOD = Setting("method", "Method", get_args(SegmentMethod)[1:])
FIGURES = (
    Setting("value", "What a row is worth"),
    Setting("row_weight", "Sampling weight", unset="None"),
)
# No option that names a file or an address may be among these.
SETTINGS = {
    own.name: own
    for own in (
        *READING,
        *LOG_COLUMNS,
        *PERIOD,
        *FIGURES,
        METHOD,
        Setting("noun", "The rows are"),
        Setting("response_style", "Response style", ("remove", "keep")),
    )
}
FOR_LOG = tuple(own.name for own in (*LOG_COLUMNS, *PERIOD))
BY_COLUMN = ("use", "ignore", "outcome", "weight", "kind", "value", "row_weight")
NEW_COLUMNS = ("per", "sheet", "header", "separator", "encoding")  # these make other columns


def settings_for(lines: Dataset | None, rows: Dataset | None) -> dict[str, Setting]:
    """Give the settings the choices that this table has, as far as it could be read."""
    choices: dict[str, Iterable[str]] = {}
    guesses: Options = {}
    if lines:
        choices |= {own.name: lines.table.schema for own in LOG_COLUMNS}
        choices["sheet"] = lines.read_report.sheets
    if rows:
        numbers = [own.column.name for own in rows.columns if own.column.kind == "number"]
        choices |= {own.name: numbers for own in FIGURES}
        guesses = {"noun": rows.noun} | {
            name: f"Automatic: {own}"
            for name, own in (rows.log or {}).items()
            if name in ("date", "order", "amount") and own
        }
    return {
        name: replace(
            own, choices=tuple(choices.get(name, own.choices)), unset=guesses.get(name, own.unset)
        )
        for name, own in SETTINGS.items()
    }


def applying(plan: Plan, lines: Dataset, rows: Dataset) -> dict[str, list[str]]:
    """Return the names of the settings to show, under their headings."""
    kinds, given = {own.column.kind for own in rows.columns}, plan.options
    has_battery = any(own.column.battery for own in rows.columns)
    is_survey = has_battery or rows.ticks or "ordered" in kinds
    has_weight = "row_weight" in given or any(r.reason == SAMPLING_WEIGHT for r in rows.roles.all)
    has_sheets = len(lines.read_report.sheets) > 1 or "sheet" in given
    groups = {
        "Log of purchases": list(FOR_LOG) if "per" in given else ["per"] * ("date" in kinds),
        "Survey": ["row_weight"] * bool((is_survey and "number" in kinds) or has_weight)
        + ["response_style"] * (has_battery or "response_style" in given),
        "Wording": ["noun"] + ["value"] * ("number" in kinds),
        "Reading the file": [own.name for own in READING if own.name != "sheet" or has_sheets],
    }
    return {heading: names for heading, names in groups.items() if names}


def with_setting(plan: Plan, name: str, text: str) -> Plan:
    """An empty text unsets it. `kind` takes `COLUMN=KIND`, and `ignore` one more column."""
    if name == "kind":
        column, _, kind = text.rpartition("=")
        kinds = plan.options.get("kind", {}) | {column: kind}
        return plan.with_options(kind={column: kind for column, kind in kinds.items() if kind})
    if name == "ignore":
        return plan.with_options(ignore=[*plan.options.get("ignore", ()), text])
    if name not in SETTINGS:
        raise InputError(f"There is no setting {name}.")
    changes: Options = {name: {"yes": True, "no": False}.get(text) if name == "header" else text}
    if name in NEW_COLUMNS:
        changes = dict.fromkeys((*BY_COLUMN, *FOR_LOG)) | changes
    return plan.with_options(**changes)
