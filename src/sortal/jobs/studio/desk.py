"""Find or make the workspace for a table, a result, an upload or the demo, one at a time."""

import itertools
import json
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sortal.errors import InputError
from sortal.jobs import shop
from sortal.jobs.common.dictionary import as_dictionary
from sortal.jobs.common.earlier_output import rows_in
from sortal.jobs.common.groups.columns import added_columns
from sortal.jobs.common.opening import open_dataset
from sortal.jobs.common.result import load
from sortal.jobs.demo.options import DemoOptions
from sortal.jobs.studio.exploration import Exploration
from sortal.jobs.studio.labelling import Labelling
from sortal.jobs.studio.plan import Plan
from sortal.jobs.studio.sources import STATE, files_of, fingerprint_of
from sortal.jobs.studio.workspace import OWN_DATA, SavedWork, Workspace, new_work, saved_work
from sortal.model.segments import SegmentModel
from sortal.store.folder import MODEL_FILE, SUMMARY
from sortal.store.rows_file import write_rows

DEMO = Plan({"ignore": ["revenue"], "noun": "customers", "value": "revenue"})
DICTIONARY = "result-dictionary.csv"


class Desk:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.lock = threading.RLock()  # held for each change that a page asks for
        self.labelling: Labelling | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    @property
    def work(self) -> Exploration | None:
        return self.labelling.work if self.labelling else None

    @property
    def seen(self) -> str:
        """A mark of the open table and its plan. Pages send it back, so a stale one can be told."""
        state = self.work.workspace.state if self.work else None
        return f"{state['fingerprint'][:16]}-{state['revision']}" if state else ""

    def earlier(self) -> list[str]:
        """Name the workspaces that hold their own table, the latest first."""
        states = sorted(self.home.glob(f"*/{STATE}"), key=lambda own: -own.stat().st_mtime)
        return [own.parent.name for own in states if _holds_its_table(own.parent)]

    def open(self, data: str | os.PathLike[str]) -> Exploration:
        path = Path(data).expanduser().absolute()
        if (path / STATE).exists():
            return self._resumed(path)
        fingerprint = fingerprint_of(files_of(path))
        folder, rows = self._folder_for(path, fingerprint), rows_in(path)
        if rows is not path and (path / MODEL_FILE).exists():
            fitted = load(path).fitted
            if isinstance(fitted, SegmentModel):
                return self._from_result(path, fitted, folder, fingerprint)
        return self._switch(folder, new_work(str(path), str(rows), fingerprint, Plan()))

    def open_copy(self, file: Path, name: str, plan: Plan | None = None) -> Exploration:
        fingerprint = fingerprint_of([file])
        folder, data = self._folder_for(Path(name), fingerprint), f"{OWN_DATA}/{Path(name).name}"
        shutil.copyfile(file, _place_for(folder, data))
        return self._switch(folder, new_work(data, data, fingerprint, plan or Plan()))

    def open_demo(self) -> Exploration:
        with tempfile.TemporaryDirectory(prefix="sortal-") as folder:
            shop.customers(DemoOptions().rows, 0).write_csv(file := Path(folder, "shop.csv"))
            return self.open_copy(file, "made-up-shop.csv", DEMO)

    def _resumed(self, folder: Path) -> Exploration:
        if not (saved := saved_work(folder)):
            raise InputError(f"{folder / STATE} is damaged, or is from a later sortal.")
        if fingerprint_of(files_of(given := folder / saved["given"])) != saved["fingerprint"]:
            raise InputError(f"{given} has changed since the work in {folder}. Open it afresh.")
        return self._switch(folder, saved)

    def _from_result(
        self, result: Path, fitted: SegmentModel, folder: Path, fingerprint: str
    ) -> Exploration:
        """A new search starts from a copy of its rows, without the columns that it added."""
        summary = json.loads((result / SUMMARY).read_bytes())
        if "natural_groups" not in summary:
            raise InputError(f"{result} has a model and no rows. Give `edit` the data too.")
        dataset = open_dataset(rows_in(result))
        schema = dataset.table.schema
        added = {name for own in fitted.adds for name in added_columns(schema, own)[:1]}
        suffix = "csv" if dataset.read_report.format == "csv" else "parquet"
        data = f"{OWN_DATA}/{_stem(Path(summary['input']))}.{suffix}"
        rows = dataset.as_written(dataset.table).select(own for own in schema if own not in added)
        write_rows(rows, _place_for(folder, data))
        asked: dict[str, Any] = dict(fitted.asked)
        roles = {
            "ignore": (*fitted.ignored, asked.get("truth")),  # known classes form no segments
            "outcome": summary.get("outcomes", ()),
            "use": asked.get("use", ()),
        }
        plan = Plan().with_options(
            **{role: [own for own in names if own in schema] for role, names in roles.items()},
            kind={name: kind for name, kind in asked.get("kind", ()) if name in schema},
            value=",".join(own for own in fitted.value if own in schema),
            noun=fitted.noun,
            row_weight=asked.get("row_weight"),
            response_style=dict(fitted.options).get("response_style"),
            dictionary=_kept_dictionary(fitted, schema, folder),
        )
        plan = replace(plan, result=str(result))
        return self._switch(folder, new_work(str(result), data, fingerprint, plan))

    def _folder_for(self, path: Path, fingerprint: str) -> Path:
        # Inside a folder of data, the sheets would be read as more of it.
        is_inside = path.is_absolute() and self.home.resolve().is_relative_to(path.resolve())
        home = path.resolve().parent if is_inside else self.home
        names = (
            f"{_stem(path)}-studio" + f"-{count}" * (count > 1) for count in itertools.count(1)
        )
        return next(
            folder
            for folder in (home / name for name in names)
            if not os.path.lexists(folder)
            or ((saved := saved_work(folder)) and saved["fingerprint"] == fingerprint)
        )

    def _switch(self, folder: Path, if_new: SavedWork) -> Exploration:
        if self.work and self.work.workspace.folder == folder.absolute():
            return self.work
        work = Exploration(Workspace(folder, if_new))
        self._close()
        self.labelling = Labelling(work)
        return work

    def _close(self) -> None:
        if self.work:
            self.work.tasks.clear()
            self.work.workspace.close()


def _kept_dictionary(fitted: SegmentModel, columns: Collection[str], folder: Path) -> str | None:
    """Write the model's words for these columns as a file, which a recipe can name."""
    if not (legends := {name: own for name, own in fitted.legends if name in columns}):
        return None
    write_rows(as_dictionary(legends), _place_for(folder, f"{OWN_DATA}/{DICTIONARY}"))
    return DICTIONARY


def _stem(path: Path) -> str:
    return (
        re.sub(r"[^\w .-]", "", Path(path.name.removesuffix(".gz")).stem).strip(" .")[:80] or "data"
    )


def _place_for(folder: Path, data: str) -> Path:
    try:
        (folder / OWN_DATA).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Give -o.") from None
    return folder / data


def _holds_its_table(folder: Path) -> bool:
    """A page may open only these, so that it leads to no file that the studio was not given."""
    if not (saved := saved_work(folder)) or any(plan["result"] for plan in saved["plans"]):
        return False
    paths = (folder / saved["given"], folder / saved["data"])
    return all(path.resolve().is_relative_to(folder.resolve()) for path in paths)
