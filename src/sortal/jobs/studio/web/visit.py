"""What a screen is, and what it is given for one request."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sortal.errors import InputError
from sortal.jobs.studio.desk import Desk
from sortal.jobs.studio.exploration import Exploration
from sortal.jobs.studio.labelling import Labelling

Context = dict[str, Any]


@dataclass(frozen=True)
class Visit:
    desk: Desk
    given: Any  # the query or the form, as a Django QueryDict
    files: Any

    @property
    def labelling(self) -> Labelling:
        if not (labelling := self.desk.labelling):
            raise InputError("No table is open.")
        return labelling

    @property
    def work(self) -> Exploration:
        return self.labelling.work

    def text(self, name: str) -> str:
        return self.given.get(name, "")

    def whole(self, name: str, default: int | None = None) -> int:
        if (text := self.text(name).strip()).isdecimal() and len(text) < 19:
            return int(text)
        if text or default is None:
            raise InputError(f"{name} must be a whole number; got {text!r}.")
        return default

    def page(self, count: int, size: int) -> Context:
        """Return the place among `count` things, for the pager's template."""
        last = max(count - 1, 0) // size
        number = min(self.whole("page", 0), last)
        start, stop = number * size, min((number + 1) * size, count)
        return {"number": number, "last": last, "start": start, "stop": stop, "count": count}


@dataclass(frozen=True)
class Screen:
    """Its template has its name, as has each part's. An action may return a screen to go on to."""

    title: str
    show: Callable[[Visit], Context]
    actions: Mapping[str, Callable[[Visit], str | None]] = field(default_factory=dict)
    parts: Mapping[str, Callable[[Visit], Context]] = field(default_factory=dict)
    follows_plan: bool = True  # so a tab that shows an older plan may not act
