"""Private folders for streamed blocks, each named after the process that owns it."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

PREFIX = "sortal-blocks-"


def _home() -> Path:
    is_better = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    return Path("/var/tmp" if is_better else tempfile.gettempdir())  # /tmp is often in memory


def new_folder() -> Path:
    import psutil  # a command that streams nothing need not load it

    for old in _home().glob(f"{PREFIX}*-*"):  # what killed runs left behind
        owner = old.name.removeprefix(PREFIX).partition("-")[0]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(old, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"{PREFIX}{os.getpid()}-", dir=_home()))


def remove_own() -> None:
    """For an exit that skips finalisers. Renaming first stops other threads from adding files."""
    for folder in list(_home().glob(f"{PREFIX}{os.getpid()}-*")):
        with suppress(OSError):
            shutil.rmtree(folder.rename(f"{folder}-old"))
