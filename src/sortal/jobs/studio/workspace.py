"""The folder that keeps the work on one table. Each change is on disk before it is shown."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from filelock import FileLock, Timeout

from sortal.errors import InputError
from sortal.jobs.studio.plan import Plan
from sortal.jobs.studio.sources import STATE, fingerprint_of
from sortal.store.folder import write_file
from sortal.store.rows_file import write_rows
from sortal.table.blocks.table import Table

STATE_FORMAT = 1
OWN_DATA = "data"  # the folder, in a workspace, for a table that has no other home


class Offer(TypedDict):
    """A row that `pick` chose."""

    row: int  # from 0
    why: str
    label: str | None
    is_answered: bool  # labelled or skipped


class LabelRound(TypedDict):
    classes: list[str]  # none for a number
    customers: str | None  # the file of a log's customers, if those are the rows
    offers: list[Offer]
    sheet: str  # the file's name


class SavedWork(TypedDict):
    format: int
    given: str  # what the fingerprint is of; this and `data` may be relative to the folder
    data: str
    fingerprint: str
    plans: list[dict[str, Any]]
    at: int  # the current plan; those after it were undone
    revision: int  # counts the changes of plan, so that a stale tab can be told
    marks: dict[str, bool]  # by row: whether it was rightly called unusual
    target: str | None
    labels: dict[str, LabelRound]  # by target


def new_work(given: str, data: str, fingerprint: str, plan: Plan) -> SavedWork:
    return {
        "format": STATE_FORMAT,
        "given": given,
        "data": data,
        "fingerprint": fingerprint,
        "plans": [asdict(plan)],
        "at": 0,
        "revision": 0,
        "marks": {},
        "target": None,
        "labels": {},
    }


def saved_work(folder: Path) -> SavedWork | None:
    try:
        saved: Any = json.loads((folder / STATE).read_bytes())
        is_whole = saved["format"] == STATE_FORMAT and saved.keys() >= SavedWork.__required_keys__
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return saved if is_whole else None


class Workspace:
    """`state` is replaced and never altered, so any thread may read it."""

    def __init__(self, folder: Path, if_new: SavedWork) -> None:
        self.folder = folder.absolute()
        self._owner = FileLock(folder / ".studio.lock", thread_local=False)
        self._writer = threading.RLock()
        try:
            self._owner.acquire(blocking=False)
        except Timeout:
            raise InputError(f"{folder} is open in another studio. Use that, or stop it.") from None
        except OSError as error:
            raise InputError(f"{folder} cannot be written: {error.strerror}. Give -o.") from None
        self.state = saved_work(folder) or if_new
        with self.changing() as state:  # the same bytes may be elsewhere by now
            state["given"], state["data"] = if_new["given"], if_new["data"]

    @property
    def data(self) -> Path:
        return self.folder / self.state["data"]

    @property
    def plan(self) -> Plan:
        state = self.state
        return Plan(**state["plans"][state["at"]])

    def own_file(self, name: str) -> Path:
        return self.folder / OWN_DATA / Path(name).name

    def write_own(self, name: str, rows: Table) -> None:
        try:
            self.own_file(name).parent.mkdir(exist_ok=True)
            write_rows(rows, self.own_file(name))
        except OSError as error:
            raise InputError(f"{name} cannot be written: {error.strerror}.") from None

    def keep(self, file: Path, name: str) -> str:
        """Copy a file in, under a name that its bytes decide, so that Undo finds an earlier one."""
        name = f"{fingerprint_of([file])[:8]}-{Path(name).name[-80:]}"
        write_file(self.own_file(name), file.read_bytes())
        return name

    @contextmanager
    def changing(self) -> Iterator[SavedWork]:
        with self._writer:
            yield (state := json.loads(json.dumps(self.state)))
            write_file(self.folder / STATE, json.dumps(state).encode())
            self.state = state

    def write_sheet(self, name: str, content: bytes) -> None:
        try:
            write_file(self.folder / name, content)
        except InputError as error:
            raise InputError(
                f"Your answer is kept, but {error} If a spreadsheet has it open, close that."
            ) from None

    def close(self) -> None:
        self._owner.release()
