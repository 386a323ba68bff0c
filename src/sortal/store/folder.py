"""Write a job's files all together or not at all."""

import itertools
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sortal.errors import InputError
from sortal.table.scratch import left_behind

SUMMARY = "summary.json"  # comes last and goes first, so a folder that has it is whole
OUTPUTS = {SUMMARY, "report.html", "model.sortal", "rows.csv", "rows.parquet", "rows.xlsx", "rows"}
STAGE = ".sortal-unfinished-"


def fresh_folder(input_name: str, job: str) -> Path:
    stem = Path(input_name.removesuffix(".gz")).stem
    names = (f"{stem}-{job}" + f"-{count}" * (count > 1) for count in itertools.count(1))
    return next(path for path in map(Path, names) if not os.path.lexists(path))


def check_folder(
    folder: Path, force: bool, inputs: Collection[str], names: Collection[str] = ()
) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. -o takes a folder.")
    for name in {*OUTPUTS, *names}:
        place = (folder / name).resolve()
        if any(Path(path).is_relative_to(place) for path in inputs):
            raise InputError(
                f"{folder / name} is an input, and would be replaced. Choose another folder."
            )
    if (
        not force
        and folder.exists()
        and any(not each.name.startswith(STAGE) for each in folder.iterdir())
    ):
        raise InputError(f"{folder} already holds files. Choose another folder, or add --force.")


@contextmanager
def staged(folder: Path, force: bool, inputs: Collection[str]) -> Iterator[Path]:
    """Yield a hidden folder to write in; its files move to `folder` if all goes well."""
    check_folder(folder, force, inputs)
    home = folder if folder.exists() else folder.parent
    stage = home / f"{STAGE}{os.getpid()}-{uuid.uuid4().hex[:8]}"
    made = [each for each in (home, *home.parents) if not each.exists()]
    try:
        home.mkdir(parents=True, exist_ok=True)
        _sweep(home)
        stage.mkdir()
        yield stage
        check_folder(folder, force, inputs, [each.name for each in stage.iterdir()])
        if folder.exists():
            _swap(stage, folder, force)
        else:
            stage.rename(folder)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        with suppress(OSError):  # they are empty only if the run failed
            for each in made:
                each.rmdir()


def _sweep(home: Path) -> None:
    """Remove what killed runs left behind."""
    for stage in left_behind(home, STAGE):
        if not (stage / "old").exists():
            shutil.rmtree(stage, ignore_errors=True)


def _swap(stage: Path, folder: Path, force: bool) -> None:
    """Replace the old outputs and leave all other files. Any failure puts the old ones back."""
    from filelock import FileLock  # slow to import, and a new folder needs no lock

    new = sorted((each.name for each in stage.iterdir()), key=SUMMARY.__eq__)
    with FileLock(lock := folder / f"{STAGE}lock"):
        check_folder(folder, force, ())
        ours = {*new, *(OUTPUTS if (folder / SUMMARY).exists() else ())}
        old = sorted((name for name in ours if os.path.lexists(folder / name)), key=SUMMARY.__ne__)
        (stage / "old").mkdir()
        moves = [(folder / name, stage / "old" / name) for name in old]
        moves += [(stage / name, folder / name) for name in new]
        try:
            for source, target in moves:
                source.rename(target)
        except BaseException:
            for source, target in reversed(moves):
                if os.path.lexists(target) and not os.path.lexists(source):
                    target.rename(source)
            raise
        finally:
            with suppress(OSError):
                lock.unlink()
