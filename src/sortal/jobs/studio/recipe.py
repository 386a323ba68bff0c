"""The calls that make a result. The same steps are run, and written as commands and as Python."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sortal.jobs.studio.plan import Options

LINE = 96  # characters


@dataclass(frozen=True)
class RecipeStep:
    job: str
    inputs: tuple[Path | int, ...]  # a number stands for the result of that earlier step
    options: Options


@dataclass(frozen=True)
class Shell:
    quoted: Callable[[str], str]
    continuation: str


def _for_powershell(text: str) -> str:
    """It takes curly quotes for straight ones."""
    if re.fullmatch(r"\w[\w.:=/\\-]*", text):
        return text
    return "'{}'".format(re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text))


POSIX, POWERSHELL = Shell(shlex.quote, "\\"), Shell(_for_powershell, "`")
LOCAL_SHELL = POWERSHELL if os.name == "nt" else POSIX


def commands(steps: Sequence[RecipeStep], name: str, shell: Shell = LOCAL_SHELL) -> str:
    """The last line writes the folder `name`."""
    lines = []
    for at, step in enumerate(steps):
        inputs = (
            _step_name(steps, own, name, "-") if isinstance(own, int) else str(own)
            for own in step.inputs
        )
        parts = [f"sortal {step.job}", *map(shell.quoted, inputs), *_flags(step.options, shell)]
        lines.append(_wrapped([*parts, f"-o {_step_name(steps, at, name, '-')}"], shell))
    return "\n".join(lines)


def python(steps: Sequence[RecipeStep], name: str) -> str:
    lines = ["import sortal", ""]
    for at, step in enumerate(steps):
        inputs = (
            _step_name(steps, own, name, "_") if isinstance(own, int) else repr(str(own))
            for own in step.inputs
        )
        parts = [
            *inputs,
            *(f"{option}={_literal(value)}" for option, value in step.options.items()),
        ]
        start = f"{_step_name(steps, at, name, '_')} = sortal.{step.job}("
        if len(line := f"{start}{', '.join(parts)})") > LINE or "\n" in line:
            line = "\n".join([start, *(f"    {part}," for part in parts), ")"])
        lines.append(line)
    return "\n".join([*lines, f"{name}.save({name!r})"])


def _literal(value: object) -> str:
    if isinstance(value, dict) and len(repr(value)) > LINE / 2:
        entries = (f"        {key!r}: {own!r},\n" for key, own in value.items())
        return f"{{\n{''.join(entries)}    }}"
    return repr(value)


def _step_name(steps: Sequence[RecipeStep], at: int, last: str, joint: str) -> str:
    return last if at == len(steps) - 1 else f"{last}{joint}{at + 1}"


def _flags(options: Options, shell: Shell) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
            continue
        entries: list[Any] = value if isinstance(value, list) else [value]
        if isinstance(value, dict):
            entries = [f"{key}={own}" for key, own in value.items()]
        yield from (f"{'-' * min(len(flag), 2)}{flag} {shell.quoted(str(own))}" for own in entries)


def _wrapped(parts: list[str], shell: Shell) -> str:
    lines = parts[:1]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) < LINE:
            lines[-1] += f" {part}"
        else:
            lines.append(f"    {part}")
    return f" {shell.continuation}\n".join(lines)
