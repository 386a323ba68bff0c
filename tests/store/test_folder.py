import os
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import polars as pl
import pytest

import sortal
from sortal.progress import listening
from sortal.store.folder import staged
from sortal.store.remote import uploaded

FILES = {"report.html", "rows.csv", "summary.json", "model.sortal"}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_saving_writes_four_files(saved):
    assert names(saved) == FILES


def test_each_run_gets_a_new_folder_named_after_input_and_job(customers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers.write_parquet("march.parquet")
    result = sortal.segment("march.parquet", k=2)
    assert names(tmp_path) == {"march.parquet"}
    assert [result.save().name for _ in range(2)] == ["march-segment", "march-segment-2"]
    assert pl.read_parquet("march-segment/rows.parquet").equals(result.rows)


def test_a_folder_with_files_needs_force_and_keeps_those_that_are_not_ours(segmented, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(sortal.InputError, match="force="):
        segmented.save(tmp_path)
    assert names(tmp_path) == {"notes.txt"}
    segmented.save(tmp_path, force=True, format="parquet")
    segmented.save(tmp_path, force=True)
    assert names(tmp_path) == FILES | {"notes.txt"}


def test_a_file_is_not_taken_for_a_folder(segmented, tmp_path):
    (file := tmp_path / "taken").write_text("mine")
    for folder in (file, file / "below"):
        with pytest.raises(sortal.InputError, match="taken"):
            segmented.save(folder, force=True)
    assert file.read_text() == "mine"


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != tmp_path)  # root may write anywhere
    with pytest.raises(sortal.InputError, match="cannot be written"):
        sortal.segment("absent.csv", output=tmp_path / "new" / "deep")


@pytest.mark.parametrize("linked", [False, True])
def test_an_input_is_never_replaced(customers, tmp_path, linked):
    customers.write_csv(path := tmp_path / "rows.csv")
    if linked:
        (path := tmp_path / "link.csv").symlink_to("rows.csv")
    before = contents(tmp_path)
    with pytest.raises(sortal.InputError, match="is an input"):
        sortal.segment(path, k=2, output=tmp_path, force=True)
    assert contents(tmp_path) == before


def test_the_model_being_applied_is_never_replaced(customers, segmented, tmp_path):
    before = contents(segmented.save(tmp_path))
    with pytest.raises(sortal.InputError, match="is an input"):
        sortal.apply(tmp_path, customers, output=tmp_path, force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("folder", ["old", "new", "new/and/deep"])
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(28, "No space left"), sortal.InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_while_writing_changes_nothing(
    segmented, tmp_path, monkeypatch, folder, fault, raised
):
    def fail(*_):
        raise fault

    segmented.save(tmp_path / "old", format="parquet")
    before = contents(tmp_path)
    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(raised):
        segmented.save(tmp_path / folder, force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("turn", range(8))
def test_a_stop_at_any_move_puts_the_old_output_back(segmented, tmp_path, monkeypatch, turn):
    for name in FILES:
        (tmp_path / name).write_text("old")
    before, rename, turns = contents(tmp_path), Path.rename, iter(range(99))

    def stopping(source, target):
        if next(turns) == turn:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", stopping)
    with pytest.raises(KeyboardInterrupt):
        segmented.save(tmp_path, force=True)
    assert contents(tmp_path) == before


def write(folder, text, force=False, meanwhile=lambda: None, rows="rows.csv"):
    with staged(folder, force, ()) as stage:
        for name in (rows, "summary.json"):
            (stage / name).write_text(text)
        meanwhile()


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("at_the_last_moment", [False, True])
def test_of_two_runs_into_one_folder_one_is_kept_whole(
    tmp_path, monkeypatch, force, at_the_last_moment
):
    folder, rename = tmp_path / "out", Path.rename
    other = partial(write, folder, "first", rows="rows.xlsx")

    def overtaken(source, target):
        monkeypatch.undo()
        other()
        return rename(source, target)

    if at_the_last_moment:
        monkeypatch.setattr(Path, "rename", overtaken)
    with nullcontext() if force else pytest.raises(sortal.InputError, match="already holds"):
        write(folder, "second", force, (lambda: None) if at_the_last_moment else other)
    rows, text = ("rows.csv", "second") if force else ("rows.xlsx", "first")
    assert texts(folder) == {rows: text, "summary.json": text}
    assert names(tmp_path) == {"out"}


def test_a_run_whose_default_name_is_taken_meanwhile_takes_the_next(
    segmented, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    others = [segmented.save]
    with listening(lambda *_: others and others.pop()()):
        assert segmented.save().name.endswith("-segment-2")
    assert [names(each) for each in tmp_path.iterdir()] == [FILES, FILES]


def test_a_failure_before_the_upload_leaves_the_old_output():
    store = pytest.importorskip("fsspec").filesystem("memory")
    store.pipe("/out/summary.json", b"old")
    with pytest.raises(ZeroDivisionError), uploaded("memory://out", True, (), in_parts=False):
        raise ZeroDivisionError
    assert store.cat("/out/summary.json") == b"old"


KILLED = """
import itertools, os, signal, sys
from pathlib import Path
from sortal.store.folder import staged
from sortal.store.remote import uploaded

rename, turns = Path.rename, itertools.count()
Path.rename = lambda *move: (
    os.kill(os.getpid(), signal.SIGKILL) if next(turns) == int(sys.argv[2]) else rename(*move)
)
with staged(Path(sys.argv[1]), True, ()) as stage:
    for name in ("rows.parquet", "summary.json"):
        (stage / name).write_text("killed")
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("turn", [0, 1, 3])
def test_a_kill_never_leaves_a_summary_beside_other_rows_and_the_next_run_tidies(tmp_path, turn):
    write(tmp_path, "old", rows="rows.xlsx")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(turn)]).returncode == -9
    left = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert "summary.json" not in left or left == {"rows.xlsx": "old", "summary.json": "old"}
    write(tmp_path, "new", force=True)
    assert texts(tmp_path) == {"rows.csv": "new", "summary.json": "new"}
