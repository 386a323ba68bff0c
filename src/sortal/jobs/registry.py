"""The list of jobs. Nothing of a job is imported until it is needed, which keeps the start quick.

A job is a package here with these modules:

options   a dataclass named after the job, such as `SegmentOptions`; it imports nothing slow
job       the function of the job's name
applied   if the job makes models: `APPLIERS`, which gives `apply` an applier for each type

Its function returns a result with the job's own summary and view.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sortal.jobs.common.options import JobOptions


@dataclass(frozen=True)
class Job:
    name: str
    help: str

    @property
    def options(self) -> "type[JobOptions]":
        return getattr(self._module("options"), f"{self.name.title()}Options")

    @property
    def function(self) -> Callable[..., Any]:
        return getattr(self._module("job"), self.name)

    @property
    def appliers(self) -> Mapping[type, Any]:
        return self._module("applied").APPLIERS

    def _module(self, part: str) -> ModuleType:
        return import_module(f"sortal.jobs.{self.name}.{part}")


# In the order of --help.
JOBS = {
    job.name: job
    for job in (
        Job("segment", "Find, judge and explain the groups in a table."),
        Job("outliers", "Rank rows by how unusual they are, and say why."),
        Job("rules", "Find items that go together."),
        Job("embed", "Turn rows into fewer columns, learnt vectors or a map."),
        Job("pick", "Write the rows most worth labelling, as a sheet to fill in."),
        Job("learn", "Predict a category or a number from the rows that have a label."),
        Job("evaluate", "Judge and explain groups that were made elsewhere."),
        Job("apply", "Use a saved model on new rows."),
        Job("edit", "Rename, merge and split segments, into a new model."),
        Job("shorten", "Find the few columns that place a new row, as a typing tool."),
        Job("sql", "Print a query that assigns segments inside a database."),
        Job("export", "Write a result as a PowerPoint deck or an Excel workbook."),
        Job("trial", "Say whether a campaign for each segment beats one for all."),
        Job("studio", "Explore, refine and label in a browser."),
        Job("demo", "Make up an online shop's customers and segment them."),
    )
}
