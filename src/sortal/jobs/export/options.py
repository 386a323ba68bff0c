"""The options of `export`."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from sortal.jobs.common.options import JobOptions, Option, argument

if TYPE_CHECKING:
    from sortal.jobs.common.result import Result


@dataclass(frozen=True)
class ExportOptions(JobOptions):
    example = "sortal export customers-segment segments.pptx"

    result: Annotated[
        "Result[Any] | str | os.PathLike[str]",
        argument("RESULT", "The folder that a job wrote."),
    ]
    file: Annotated[str | os.PathLike[str], argument("FILE", "The .pptx or .xlsx file to write.")]
    _: KW_ONLY
    force: Annotated[bool, Option(None, "Replace the file if it exists.")] = False
    quiet: Annotated[bool, Option(None, "Print nothing but errors.", ("-q", "--quiet"))] = False
