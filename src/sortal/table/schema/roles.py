"""Decide which columns form the result, which are only described, and which are left alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from sortal.errors import InputError
from sortal.summaries.columns import ColumnEntry
from sortal.table.schema import set_aside
from sortal.table.schema.infer import Assessed
from sortal.table.values import name_hints
from sortal.table.values.columns import Column
from sortal.table.values.names import Names, find_all

MAX_BLANK = 0.7  # beyond this, most rows would be placed by a made-up value
MAX_OTHER = 0.5
SPARSE_WIDTH = 100  # what a sparse vector is taken to cost
FREE_TEXT = "free text", "named in --kind"  # the reasons of text that is not lists or bytes


@dataclass(frozen=True)
class Role:
    column: Column
    used: bool
    reason: str
    described: bool = True
    is_outcome: bool = False
    extent: tuple[float, float] = (0.0, 0.0)
    other_share: float = 0.0  # of the rows, in levels too rare to keep
    is_set_aside: bool = False  # by a guess that the user should hear of
    is_ignored: bool = False  # so only its name may appear outside the rows
    tells: bool = False  # what the groups are like, where vectors form them

    def entry(self) -> ColumnEntry:
        """Return what a summary says of the column."""
        name, kind = self.column.name, self.column.kind
        entry: ColumnEntry = {"name": name, "kind": kind, "used": self.used, "reason": self.reason}
        if label := self.column.legend.label:
            entry["label"] = label
        if unit := self.column.legend.unit:
            entry["unit"] = unit
        if self.is_set_aside and not self.used:
            entry["set_aside"] = True
        return entry


@dataclass(frozen=True)
class Roles:
    all: tuple[Role, ...]

    @property
    def used(self) -> list[Column]:
        return [role.column for role in self.all if role.used]

    @property
    def width(self) -> int:
        """How many values a row has in the used columns."""
        return sum(
            min(column.length, SPARSE_WIDTH) if column.is_sparse else column.length or 1
            for column in self.used
        )

    @property
    def described(self) -> list[Column]:
        return [role.column for role in self.all if role.described]

    @property
    def telling(self) -> list[Column]:
        """The columns to put groups into words by: the used ones, and beside vectors others."""
        has_vectors = any(column.kind == "vector" for column in self.used)
        return [role.column for role in self.all if role.used or (has_vectors and role.tells)]

    @property
    def outcomes(self) -> list[Column]:
        return [role.column for role in self.all if role.is_outcome]

    @cached_property
    def _by_name(self) -> dict[str, Role]:
        return {role.column.name: role for role in self.all}

    def __getitem__(self, name: str) -> Role:
        return self._by_name[name]

    def using(self, columns: list[Column]) -> "Roles":
        """Use just these columns, as a model knows them."""
        theirs = {column.name: column for column in columns}

        def revised(role: Role) -> Role:
            if column := theirs.get(role.column.name):
                return replace(
                    role,
                    column=replace(column, legend=role.column.legend.over(column.legend)),
                    used=True,
                    reason="used by the model",
                    described=not column.is_embedded,
                    is_outcome=False,
                )
            unused = replace(role, used=False, reason="not used by the model", tells=True)
            return unused if role.used else role

        return Roles(tuple(map(revised, self.all)))

    def with_role(self, name: str, **changes: Any) -> "Roles":
        return Roles(
            tuple(replace(own, **changes) if own.column.name == name else own for own in self.all)
        )

    def leaving_out(self, reasons: Mapping[str, str]) -> "Roles":
        def revised(role: Role) -> Role:
            reason = reasons.get(role.column.name)
            return replace(role, used=False, reason=reason) if reason else role

        return Roles(tuple(map(revised, self.all)))


def assign_roles(
    columns: list[Assessed],
    use: Names = None,
    ignore: Names = None,
    outcome: Names = None,
    reserved: Mapping[str, str] | None = None,
    keeps_outcomes: bool = False,
    embeddings_lead: bool = True,
) -> Roles:
    """`reserved` gives, for columns that the job itself needs, the reason to leave them out.

    If `embeddings_lead`, a table that has any uses nothing else unless it is asked to.
    """
    names = [assessed.column.name for assessed in columns]
    asked, ignored = find_all(use, names, "--use"), find_all(ignore, names, "--ignore")
    outcomes, reserved = find_all(outcome, names, "--outcome"), reserved or {}
    for name in asked:
        if name in ignored or name in outcomes or name in reserved:
            why = reserved.get(name) or f"named in --{'ignore' if name in ignored else 'outcome'}"
            raise InputError(f"--use names {name}, but it is also {why}.")

    aside = set_aside.reasons(columns)

    def role(assessed: Assessed) -> Role:
        column, name = assessed.column, assessed.column.name
        readable = (column.is_category and bool(column.levels)) or column.is_measure
        if column.kind == "vector" and name not in (*ignored, *outcomes, *reserved):
            return _vector_role(assessed, asked)
        if column.kind == "text" and name in asked:
            return Role(column, True, f"{assessed.reason}; named in --use", described=False)
        if not readable and (name in outcomes or (name in asked and column.kind != "constant")):
            raise InputError(f"{name} cannot be used: {assessed.reason}.{_remedy(column)}")
        if name in reserved:
            return Role(column, False, reserved[name], described=False)
        if name in ignored and name not in outcomes:
            return Role(column, False, "named in --ignore", described=False, is_ignored=True)
        if not readable:
            tells = column.kind == "text" and assessed.reason in FREE_TEXT
            return Role(column, False, assessed.reason, described=False, tells=tells)
        if name in outcomes:
            return Role(column, False, "an outcome, named in --outcome", is_outcome=True)
        if name in asked:
            return Role(column, True, f"{assessed.reason}; named in --use")
        if name_hints.was_added_by_sortal(name, names):
            return Role(column, False, set_aside.ADDED, described=False, is_set_aside=not asked)
        if set_aside.is_outcome(column, names) and not keeps_outcomes:
            return Role(column, False, "named like an outcome, so set aside", is_outcome=True)
        if (why := aside.get(name)) and not asked:
            described = why not in (set_aside.ADDED, set_aside.SAMPLING_WEIGHT)
            return Role(column, False, why, described=described, is_set_aside=True)
        objection = "not named in --use" if asked else _objection(assessed)
        tells = not (aside.get(name) or _objection(assessed))
        return Role(column, not objection, objection or assessed.reason, tells=tells)

    roles = Roles(
        tuple(
            replace(role(assessed), extent=assessed.extent, other_share=assessed.other_share)
            for assessed in columns
        )
    )
    if not asked:
        roles = _led_by_embeddings(roles, columns) if embeddings_lead else roles
        for resort in partial(_with_dimensions, aside=aside), _with_free_text:
            roles = roles if roles.used else Roles(tuple(map(resort, roles.all)))
    if not roles.used:
        why = "; ".join(f"{role.column.name}: {role.reason}" for role in roles.all[:6])
        raise InputError(f"No column can be used ({why}). --kind and --use overrule these guesses.")
    return roles


def _led_by_embeddings(roles: Roles, columns: list[Assessed]) -> Roles:
    embeddings = (own.column.name for own in columns if own.is_embedding)
    if not (leaders := [name for name in embeddings if roles[name].used]):
        return roles
    others = (column.name for column in roles.used if column.name not in leaders)
    reason = f"beside the vectors in {leaders[0]}, used only when named in --use"
    return roles.leaving_out(dict.fromkeys(others, reason))


def _vector_role(assessed: Assessed, asked: list[str]) -> Role:
    column = assessed.column
    if asked and column.name not in asked:
        return Role(column, False, "not named in --use", described=False)
    if not column.length:
        raise InputError(f"{column.name} {assessed.reason}. Mend it, or give it to --ignore.")
    objection = None if asked else _objection(assessed)
    return Role(column, not objection, objection or assessed.reason, described=False)


def _remedy(column: Column) -> str:
    """No --kind helps a constant, and what could be read as numbers was, but for identifiers."""
    if column.kind != "identifier":
        return ""
    return f" If it is no identifier, say what it holds with --kind {column.name}=KIND."


def _with_dimensions(role: Role, aside: Mapping[str, str]) -> Role:
    if role.is_set_aside and aside.get(role.column.name) == set_aside.ADDED:
        reason = "a dimension, and the table has nothing else to use"
        return replace(role, used=True, described=True, reason=reason)
    return role


def _with_free_text(role: Role) -> Role:
    if role.column.kind == "text" and role.reason in FREE_TEXT:
        return replace(role, used=True, reason="free text, which is all that the table has")
    return role


def _objection(assessed: Assessed) -> str | None:
    if assessed.other_share > MAX_OTHER * (1 - assessed.blank_share):
        return f"{assessed.reason}, most of them rare"
    if assessed.blank_share > MAX_BLANK:
        return f"{assessed.reason}; {min(assessed.blank_share, 0.99):.0%} blank"
    return None
