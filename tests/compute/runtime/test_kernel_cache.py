import os
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from sortal.compute.runtime import kernel_cache

SCRIPT = """
import sys

import numpy as np

from sortal.compute.runtime.jit import kernel
from sortal.compute.runtime.kernel_cache import noting_compilation


@kernel
def last(values):
    return values[-1]


with noting_compilation(True):
    for kind in sys.argv[1:]:
        assert last(np.arange(8, dtype=kind)) == 7
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def started(cache, *arguments):
        places = {"NUMBA_CACHE_DIR": str(tmp_path / cache), "TMPDIR": str(tmp_path)}
        options = {"cwd": tmp_path, "env": os.environ | places, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "script.py", *arguments], text=True, **options)

    return started


def said(process):
    text = process.communicate()[1]
    assert process.returncode == 0, text
    return text


def test_the_cache_is_keyed_on_the_kernels_of_the_whole_package():
    assert kernel_cache.PACKAGE.name == "sortal"


def test_two_first_runs_keep_each_others_code(start):
    for process in [start("cache", kind) for kind in ("int64", "float64")]:
        assert "Compiling" in said(process)
    assert said(start("cache", "int64", "float64")) == ""


def test_code_that_was_cut_short_is_compiled_again(start, tmp_path):
    said(start("cache", "int64"))
    (file,) = tmp_path.glob("cache/*/*")
    code = file.read_bytes()
    assert str(tmp_path).encode() not in code
    file.write_bytes(code[: len(code) // 2])
    assert "Compiling" in said(start("cache", "int64"))
    assert file.stat().st_size > len(code) // 2


@pytest.mark.skipif(
    not kernel_cache.prebuilt_folder().is_dir(), reason="the kernels changed after installing"
)
def test_a_first_run_compiles_nothing(tmp_path):
    words = sys.executable, "-m", "sortal", "demo", "--rows", "900", "--seed", "4"
    places = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run(words, cwd=tmp_path, env=places, check=True)
    assert list(tmp_path.glob("*/report.html"))
    assert not list(tmp_path.glob("cache/*/*"))


@pytest.mark.skipif(os.name != "posix", reason="sets POSIX permissions")
def test_with_no_cache_folder_a_temporary_one_serves_while_it_is_private(start, tmp_path):
    unwritable = "script.py/cache"
    assert "Compiling" in said(start(unwritable, "int64"))
    assert said(start(unwritable, "int64")) == ""
    next(tmp_path.glob("sortal-cache-*")).chmod(0o777)
    assert "NUMBA_CACHE_DIR" in said(start(unwritable, "int64"))


def test_no_untried_numba_can_be_installed_since_its_private_names_may_change():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    (numba,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "numba")
    assert version("numba") in numba.specifier
    assert "0.999" not in numba.specifier
