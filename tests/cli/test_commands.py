import inspect
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version
from types import SimpleNamespace

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import sortal
from sortal.cli.main import build_app

app = build_app()
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture
def python(customers, tmp_path):
    """Run Python in a folder that holds only `shop.csv`."""
    customers.write_csv(tmp_path / "shop.csv")

    def run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, stdout=stdout, stderr=stderr, text=True)

    return run


def imported(done):
    lines = (line for line in done.stderr.splitlines() if line.startswith("import time:"))
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_every_option_is_one_of_the_function_of_the_same_name():
    for name, command in get_command(app).commands.items():
        known = set(inspect.signature(getattr(sortal, name)).parameters)
        assert {each.name for each in command.params} <= known


@pytest.mark.parametrize("name", get_command(app).commands)
def test_the_example_in_each_help_is_one_that_the_command_accepts(name):
    example = CliRunner().invoke(app, [name, "--help"]).output.partition("Example: ")[2].split()
    assert example[:2] == ["sortal", name]
    get_command(app).commands[name].make_context(name, example[2:])


@pytest.mark.parametrize("arguments", [["--help"], ["pick", "--help"]])
def test_help_is_the_same_when_only_the_named_command_has_its_options(arguments):
    quick, whole = (CliRunner().invoke(own, arguments) for own in (build_app(arguments), app))
    assert quick.output == whole.output


def test_the_version_is_that_of_the_package():
    assert CliRunner().invoke(app, ["--version"]).output == f"sortal {version('sortal')}\n"


@pytest.mark.parametrize("arguments", [["--help"], ["segment", "--help"]])
def test_help_imports_no_heavy_library(python, arguments):
    done = python("-X", "importtime", "-m", "sortal", *arguments)
    assert done.returncode == 0
    assert "segment" in done.stdout
    assert "typer" in imported(done)
    assert not imported(done) & {"numba", "numpy", "polars", "sklearn"}


def test_segment_prints_a_summary_and_writes_a_folder_without_scikit_learn(python, tmp_path):
    done = python("-X", "importtime", "-m", "sortal", "segment", "shop.csv")
    assert done.returncode == 0
    summary = json.loads((tmp_path / "shop-segment" / "summary.json").read_text())
    assert all(each["name"] in done.stdout for each in summary["segments"])
    written = [line.split()[-1] for line in done.stdout.splitlines()[-3:]]
    assert written == [f"shop-segment/{n}" for n in ("rows.csv", "model.sortal", "report.html")]
    assert "polars" in imported(done)
    assert "sklearn" not in imported(done)


def test_threads_limits_the_libraries_too(python, saved):
    program = (
        "import sortal.cli.main as cli\n"
        "try: cli.main()\n"
        "finally:\n"
        "    import polars, threadpoolctl\n"
        "    pools = [pool['num_threads'] for pool in threadpoolctl.threadpool_info()]\n"
        "    print(polars.thread_pool_size(), *pools)"
    )
    done = python("-c", program, "apply", saved, "shop.csv", "--threads", 1, "--quiet")
    assert set(done.stdout.split()) == {"1"}


def test_json_prints_only_the_summary(python, saved, tmp_path):
    done = python("-m", "sortal", "apply", saved, "shop.csv", "--json", "-o", "out")
    assert json.loads(done.stdout) == json.loads((tmp_path / "out" / "summary.json").read_text())


def test_quiet_prints_nothing(python, tmp_path):
    done = python("-m", "sortal", "demo", "--rows", 200, "--quiet", "-o", "out")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["segment", "absent.csv"], "absent.csv"),
        (["segment", "shop.csv", "-k", "many"], "-k"),
        (["segment", "shop.csv", "-o", "."], "add --force"),
        (["apply", "shop.csv", "shop.csv"], "not a sortal model"),
    ],
)
def test_a_mistake_exits_2_with_a_message_and_no_output(python, tmp_path, arguments, named):
    done = python("-m", "sortal", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shop.csv"]


STOPPED_AT = """
import os, signal, sys
from sortal.cli.main import main
from sortal.progress import listening

stop, step = signal.Signals[sys.argv.pop(1)], sys.argv.pop(1)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
sent = []

def listen(now, done):
    if now == step and not sent:
        sent.append(now)
        os.kill(os.getpid(), stop)

with listening(listen):
    main()
"""


@posix_only
@pytest.mark.parametrize(
    ("stop", "step"),
    [("SIGINT", "Finding rules"), ("SIGINT", "Writing the rows"), ("SIGTERM", "Writing the rows")],
)
def test_a_stopped_run_leaves_nothing(python, tmp_path, stop, step):
    done = python("-c", STOPPED_AT, stop, step, "segment", "shop.csv", "-k", 3)
    assert done.returncode == 130
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shop.csv"]


@posix_only
def test_a_terminal_is_shown_progress(tmp_path):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "sortal", "demo", "--rows", "200"]
    options = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}, "stdout": subprocess.DEVNULL}
    shown = b""
    with (
        subprocess.Popen(command, stderr=terminal, **options),
        os.fdopen(screen, "rb", 0) as output,
    ):
        os.close(terminal)
        try:
            while more := output.read(4096):
                shown += more
        except OSError:  # how Linux says that the other end has closed
            pass
    assert b"Writing the rows" in shown


def test_on_windows_a_glob_reaches_the_job_whole(customers, tmp_path, monkeypatch):
    from sortal.cli.main import main

    for name in ("a.csv", "b.csv"):
        customers.write_csv(tmp_path / name)
    given = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("sortal.cli.running.run_job", lambda _, options: given.append(options))
    monkeypatch.setattr("sys.argv", ["sortal", "segment", "*.csv"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert given[0]["data"] == "*.csv"


@pytest.mark.parametrize("name", get_command(app).commands)
def test_help_starts_with_a_few_common_options(name):
    common = CliRunner().invoke(app, [name, "--help"]).output.split("Options:\n")[1]
    assert len(re.findall(r"^  -", common.split("\n\n")[0], re.MULTILINE)) <= 12
