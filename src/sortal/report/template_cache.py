"""Keep the compiled templates between runs: compiling is most of the time that a report takes."""

from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket
from platformdirs import user_cache_path


def template_cache() -> jinja2.BytecodeCache | None:
    try:
        return _ForgivingCache(str(user_cache_path("sortal") / f"templates-{jinja2.__version__}"))
    except RuntimeError:  # the user has no home
        return None


class _ForgivingCache(jinja2.FileSystemBytecodeCache):
    """Where the folder cannot be used, the templates are compiled each time."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)
