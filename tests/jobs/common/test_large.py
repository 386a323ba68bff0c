"""In memory, streamed and on a cluster, the same rows give the same answer."""

import gzip
import json
import os
import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from moto.server import ThreadedMotoServer
from polars.testing import assert_frame_equal
from pyarrow.parquet import read_metadata

import sortal
from sortal.progress import listening
from sortal.table.blocks import runners
from sortal.table.blocks.spill import SpillIO
from sortal.table.io import concat, split
from sortal.table.io.open import open_input
from sortal.table.purchases import rollup
from sortal.table.sampling.sample import draw
from sortal.table.values import limits
from sortal.table.values.columns import Column
from sortal.table.values.read_options import ReadOptions

ROWS = 5_000


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(split, "PIECE_BYTES", 60_000)
    monkeypatch.setattr("sortal.table.blocks.table.BLOCK_ROWS", (1_500, 1_500))
    monkeypatch.setattr("sortal.table.blocks.table.SHUFFLE_BLOCKS", 2)
    monkeypatch.setattr(runners, "BATCH_BLOCKS", 2)
    monkeypatch.setattr("sortal.table.blocks.table.SUMMED_BLOCKS", 3)


@pytest.fixture(params=["streamed", "cluster"])
def how(request):
    if request.param == "streamed":
        return {"stream": True}
    return {"cluster": request.getfixturevalue("cluster")}


@pytest.fixture(scope="module")
def people(make_customers):
    return make_customers(ROWS, 1)


def in_parts(frame, folder, stops=(0, 11, 3_000, None)):
    folder.mkdir()
    for number, cut in enumerate(map(slice, stops, stops[1:])):
        frame[cut].write_parquet(folder / f"part-{number}.parquet")
    return folder


def awkward_lines(rows):
    """Each oddity turns up late, in a piece of its own."""
    rng = np.random.default_rng(0)
    yield "Report of the year\n\nid;price;code;day;note;size;"
    for row in range(rows):
        note = f'"line one\n""two""; café {row}"' if row % 3 else "plain"
        code = "007" if row == rows - 700 else str(rng.integers(100, 200))
        day = f"{13 if row == 2_000 else 1 + row % 12:02}/03/2024"
        size = "big" if row > rows // 2 else "1.50"
        yield f"{row};{row % 90},25;{code};{day};{note};{size};{'x' * (row == 3_000)}"
    yield "Source: the till"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_file_in_pieces_reads_as_it_does_whole(tmp_path, encoding, end):
    (path := tmp_path / "t.csv").write_bytes(end.join(awkward_lines(ROWS)).encode(encoding))
    whole = open_input(path, ReadOptions()).table.collect()
    assert whole.height == ROWS
    assert whole["day"][0] == date(2024, 3, 1)
    assert_frame_equal(open_input(path, ReadOptions(stream=True)).table.collect(), whole)


@pytest.mark.parametrize("last", ["", "Average", "east"])
def test_a_last_row_of_totals_is_left_out_of_a_file_in_pieces_too(tmp_path, last):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"area": rng.choice(["north", "south"], 3 * ROWS)})
    frame = frame.with_columns(visits=rng.poisson(9, 3 * ROWS), spend=rng.poisson(80, 3 * ROWS))
    numbers = frame.drop("area")
    figures = (numbers.mean() if last else numbers.sum()).row(0)
    (path := tmp_path / "t.csv").write_text(
        frame.write_csv() + ",".join(map(str, (last, *figures)))
    )
    whole, cut = (open_input(path, ReadOptions(stream=how)).table for how in (False, True))
    assert len(whole) == len(cut) == frame.height + (last == "east")


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson"])
def test_each_format_is_cut_and_rejoined(people, tmp_path, how, writer):
    getattr(people, writer)(path := tmp_path / "t")
    whole, cut = (open_input(path, ReadOptions(**each)).table for each in ({}, how))
    assert len(split.pieces_of(concat.expand(str(path))[0][0], ReadOptions(), cut.runner)) > 2
    assert_frame_equal(cut.collect(), whole.collect())
    assert cut.heights == whole.heights


def test_long_vectors_are_read_and_written_a_few_rows_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("sortal.table.blocks.table.BLOCK_CELLS", (20_000, 20_000))
    vectors = np.random.default_rng(0).standard_normal((1_500, 100), np.float32)
    pl.DataFrame({"e": pl.Series(vectors).arr.to_list()}).write_parquet(path := tmp_path / "e.pq")
    heights, write = [], SpillIO.write
    monkeypatch.setattr(SpillIO, "write", lambda *own: heights.append(len(own[1])) or write(*own))
    sortal.embed(path, dims=2, stream=True, output=tmp_path / "out")
    written = read_metadata(tmp_path / "out" / "rows.parquet")
    assert max(*heights, written.row_group(0).num_rows) < 250


def test_a_large_gzip_file_is_never_held_whole(people, tmp_path, monkeypatch):
    (path := tmp_path / "t.csv.gz").write_bytes(
        packed := gzip.compress(people.write_csv().encode())
    )
    whole = open_input(path, ReadOptions()).table.collect()
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000)
    assert_frame_equal(open_input(path, ReadOptions(stream=True)).table.collect(), whole)
    path.write_bytes(packed[:-100])
    with pytest.raises(sortal.InputError, match=r"t\.csv\.gz is damaged"):
        open_input(path, ReadOptions(stream=True))


@pytest.mark.parametrize(
    ("job", "options"),
    [
        (sortal.segment, {}),
        (sortal.outliers, {}),
        (sortal.embed, {"method": "pca", "dims": 2}),
        (sortal.evaluate, {"groups": "group"}),
    ],
)
def test_jobs_give_the_same_answer(people, tmp_path, how, job, options):
    people = people.with_columns(group=pl.int_range(ROWS) % 3)
    here = job(people, **options)
    there = job(in_parts(people, tmp_path / "parts"), output=tmp_path / "out", **options, **how)
    assert isinstance(there.rows, pl.LazyFrame)
    assert_frame_equal(there.rows.collect(), here.rows)
    assert there.summary.get("segments") == here.summary.get("segments")
    written = tmp_path / "out" / ("rows" if "cluster" in how else "rows.parquet")
    assert_frame_equal(pl.read_parquet(written), here.rows)


def test_a_sample_of_much_repeated_rows_is_the_same(how):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"visits": np.sort(rng.zipf(1.3, 4 * ROWS) % 5_000), "n": range(4 * ROWS)})
    here, there = (open_input(frame, ReadOptions(**each)).table for each in ({}, how))
    by = [Column("visits", "number")]
    for size in (30, 2_000, 30_000):
        expected = draw(here, by, by, size, 1).positions
        assert draw(there, by, by, size, 1).positions.tolist() == expected.tolist()


def test_drawing_a_sample_fetches_far_less_than_a_byte_a_row(how, monkeypatch):
    monkeypatch.setattr("sortal.table.blocks.table.BLOCK_ROWS", (50_000, 50_000))
    table = open_input(pl.DataFrame({"n": range(400_000)}), ReadOptions(**how)).table
    run, sizes = table.runner.run, []

    def counting(tasks):
        for result in run(tasks):
            sizes.append(len(pickle.dumps(result)))
            yield result

    table.runner.run = counting
    assert len(draw(table, [Column("n", "number")], [], 100, 0)) == 100
    assert 0 < sum(sizes) < len(table) / 5


@pytest.mark.parametrize("as_id", [pl.Int64, pl.Float64, pl.String, pl.Decimal(9, 0)])
def test_a_log_rolls_up_and_applies_the_same(tmp_path, how, as_id, monkeypatch):
    rng = np.random.default_rng(0)
    log = pl.DataFrame(
        {
            "buyer": pl.Series(rng.integers(600, size=ROWS)).cast(as_id),
            "date": np.datetime64("2024-01-01") + np.sort(rng.integers(365, size=ROWS)),
            "amount": rng.lognormal(3, 1, ROWS).round(2),
        }
    )
    here, parts = sortal.segment(log, 3, per="buyer"), in_parts(log, tmp_path / "parts")
    assert here.rows["buyer"].is_sorted()
    assert not here.rows["buyer"].dtype.is_float()
    monkeypatch.setattr(rollup, "PARTITION_LINES", 1_200)
    for there in sortal.segment(parts, 3, per="buyer", **how), here.apply(parts, **how):
        assert_frame_equal(there.rows.collect(), here.rows)


def test_dask_knows_how_much_memory_the_blocks_take(people, cluster):
    table = open_input(people, ReadOptions(cluster=cluster)).table
    first = table.blocks[0].result()
    assert cluster.nbytes(summary=False)[table.blocks[0].key] > first.estimated_size() / 2


def test_lazy_rows_answer_queries(people, how):
    here, there = sortal.segment(people, 3).rows.lazy(), sortal.segment(people, 3, **how).rows
    for query in (
        lambda rows: rows.head(1_600).filter(segment=2).select("confidence"),
        lambda rows: rows.filter(segment=2).head(900),
        lambda rows: rows.select(pl.len()),
    ):
        assert_frame_equal(query(there).collect(), query(here).collect())


def test_a_large_input_streams_by_itself_and_leaves_no_blocks(people, tmp_path, monkeypatch):
    monkeypatch.setattr(concat, "MAX_IN_MEMORY", 100_000)
    people.write_csv(path := tmp_path / "t.csv")
    table = open_input(path, ReadOptions()).table
    assert any((folder := table.runner.folder).iterdir())
    del table
    assert not folder.exists()


def test_a_worker_killed_in_any_step_changes_nothing(people, tmp_path, cluster):
    parts, seen = in_parts(people, tmp_path / "parts"), set()

    def kill_one(step, done):
        if done and len(seen) < 2 and step not in seen and not step.startswith("Reading"):
            seen.add(step)
            cluster.wait_for_workers(2)
            os.kill(min(cluster.run(os.getpid).values()), 9)

    with listening(kill_one):
        rows = sortal.segment(parts, 3, cluster=cluster).rows.collect()
    assert len(seen) == 2
    assert_frame_equal(rows, sortal.segment(people, 3).rows)


def test_a_bad_part_is_named(people, tmp_path, how):
    bad = in_parts(people, tmp_path / "parts") / "part-1.parquet"
    bad.write_bytes(bad.read_bytes()[:-40])
    with pytest.raises(sortal.InputError, match=r"part-1\.parquet is damaged"):
        sortal.segment(bad.parent, **how)
    people.with_columns(extra=1).write_parquet(bad)
    with pytest.raises(sortal.InputError, match=r"part-1\.parquet and .* only one has extra"):
        sortal.segment(bad.parent, **how)


def stopped_while_writing(people, folder, stop):
    """Run a streamed command that calls `stop` before its model is written; return its status."""
    people.write_csv(folder / "t.csv")
    program = (
        "import os, signal, sortal.jobs.common.result as result, sortal.cli.main as cli\n"
        f"result.write_model = lambda *_: {stop}\n"
        "cli.build_app()(['segment', 't.csv', '-k', '2', '--stream', '-o', 'out'])"
    )
    environment = os.environ | {"TMPDIR": str(folder)}
    return subprocess.run([sys.executable, "-c", program], cwd=folder, env=environment).returncode


def test_a_run_killed_while_writing_leaves_nothing_that_looks_finished(people, tmp_path):
    assert stopped_while_writing(people, tmp_path, "os.kill(os.getpid(), 9)") == -9
    assert not (tmp_path / "out").exists()


def test_ctrl_c_leaves_no_copy_of_the_rows(people, tmp_path):
    assert stopped_while_writing(people, tmp_path, "signal.default_int_handler(2, None)") == 130
    assert [each.name for each in tmp_path.iterdir()] == ["t.csv"]


def test_s3_in_and_out(people, monkeypatch):
    import fsspec
    from distributed import Client

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    settings = {"ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port())}
    settings |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1"}
    for name, value in (settings | {"ALLOW_HTTP": "true", "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    store, expected = fsspec.filesystem("s3", use_listings_cache=False), sortal.segment(people, 3)
    store.mkdir("shop")
    store.pipe_file("shop/in/part-0.csv", people[:2_000].write_csv().encode())
    with store.open("shop/in/part-1.parquet", "wb") as file:
        people[2_000:].write_parquet(file)
    with Client(n_workers=1, dashboard_address="127.0.0.1:0", set_as_default=False) as client:
        sortal.segment("s3://shop/in", 3, cluster=client.scheduler.address, output="s3://shop/out")
    parts = [pl.read_parquet(store.cat_file(each)) for each in sorted(store.find("shop/out/rows"))]
    assert_frame_equal(pl.concat(parts), expected.rows)
    assert json.loads(store.cat_file("shop/out/summary.json"))["n_rows"] == ROWS
    assert_frame_equal(sortal.apply("s3://shop/out", "s3://shop/in/part-*").rows, expected.rows)
    with pytest.raises(sortal.InputError, match="already holds files"):
        expected.save("s3://shop/out")
    with pytest.raises(sortal.InputError, match="does not exist"):
        sortal.segment("s3://shop/none.csv")
    server.stop()
