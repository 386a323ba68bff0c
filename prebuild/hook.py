"""Compile the kernels while the package is built, so that its first run need not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

REHEARSAL = Path(__file__).with_name("rehearsal.py")
SOURCE = Path(__file__).parents[1] / "src"


class Prebuild(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.stage = TemporaryDirectory()
        package = Path(self.stage.name, "sortal")  # a copy, where no earlier code can be found
        shutil.copytree(SOURCE / "sortal", package, ignore=shutil.ignore_patterns("prebuilt"))
        compiled = Path(self.stage.name, "compiled")
        rehearse(package.parent, compiled)
        if version == "editable":
            shutil.rmtree(SOURCE / "sortal/prebuilt", ignore_errors=True)
            shutil.copytree(compiled, SOURCE / "sortal/prebuilt")
        else:
            build_data["force_include"][str(compiled)] = "sortal/prebuilt"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.stage.cleanup()


def rehearse(source: Path, compiled: Path) -> None:
    """Run the jobs once for each family of processor whose code this one can run."""
    sys.path.insert(0, str(source))
    from sortal.compute.runtime.processor import FAMILIES, HOST, family_of

    runs = []
    for target in {family_of(HOST), *(each for each in FAMILIES if HOST.has(each.features))}:
        settings = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "NUMBA_CACHE_DIR": str(compiled),
            "NUMBA_CPU_NAME": target.name,
            "NUMBA_CPU_FEATURES": target.features,
        }
        runs.append(subprocess.Popen([sys.executable, REHEARSAL], env=os.environ | settings))
    if any([run.wait() for run in runs]):  # noqa: C419 - all must end
        raise RuntimeError("The jobs failed. Set HATCH_BUILD_NO_HOOKS=1 to build without them.")
