"""Streaming against memory, its peak at 30M rows, and k-means on a Dask array.

`python -m benchmarks.large [--tables ...] [--millions N]` runs a part of the streaming.
"""

import argparse
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.timing import SORTAL, blobs, race

PART_ROWS = 1_000_000
VECTOR_LENGTH = 16
AGREEMENT = pl.Series(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
MEDIA = ["Radio", "Video", "Podcasts", "Print", "Search", "Friends"]
COMPLAINTS = "late parcel broken refund price cheap offer helpful staff quick easy site slow login"
WORDS = pl.Series(COMPLAINTS.split())
EVERY_KIND = "column_*,plan,likes,trusts,media,comment,embedding"


def write_parts(folder, count):
    """Thirteen numbers and two categories."""
    folder.mkdir()
    points, kinds = blobs(PART_ROWS, 13, 5, 5)
    for part in range(count):
        rng = np.random.default_rng(part)
        frame = pl.DataFrame((points + 0.3 * rng.normal(size=points.shape)).round(3))
        plan = np.where(rng.random(PART_ROWS) < 0.8, kinds, rng.integers(5, size=PART_ROWS))
        frame.with_columns(
            plan=pl.Series(["free", "basic", "plus", "gold", "team"])[plan],
            region=pl.Series(["north", "south", "east"])[rng.integers(3, size=PART_ROWS)],
        ).write_parquet(folder / f"part-{part:02}.parquet", compression="snappy")


def write_survey(folder, count):
    """Every kind of column: numbers, a category, scales, choices, free text and vectors."""
    folder.mkdir()
    points, kinds = blobs(PART_ROWS, 4 + VECTOR_LENGTH, 5, 5, np.float32)
    for part in range(count):
        rng = np.random.default_rng(part)
        whole = partial(rng.integers, size=PART_ROWS)
        noisy = points + 0.3 * rng.standard_normal(points.shape, np.float32)
        ticked = (pl.when(pl.Series(whole(6) < 1 + (kinds + at) % 4)) for at in range(len(MEDIA)))
        options = [tick.then(pl.lit(name)) for tick, name in zip(ticked, MEDIA, strict=True)]
        words = [WORDS[(3 * kinds + whole(5)) % len(WORDS)] for _ in range(6)]
        pl.DataFrame(noisy[:, :4].astype(float).round(3)).with_columns(
            plan=pl.Series(["free", "basic", "plus", "gold", "team"])[kinds],
            **{name: AGREEMENT[(kinds + whole(3) - 1).clip(0, 4)] for name in ("likes", "trusts")},
            media=pl.concat_str(options, separator=";", ignore_nulls=True),
            comment=pl.concat_str(words, separator=" "),
            embedding=pl.Series(noisy[:, 4:]),
        ).write_parquet(folder / f"part-{part:02}.parquet", compression="snappy")


def measured(*words):
    """Return the command's seconds, and its peak resident memory in GB."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([SORTAL, *words, "--quiet", "--force"], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(process.returncode)
    return time.perf_counter() - start, peak / 1e9


def write_log(folder, count):
    """Every line is an order of its own, and a customer has six: the most to total and to keep."""
    folder.mkdir()
    for part in range(count):
        rng = np.random.default_rng(part)
        whole = partial(rng.integers, size=PART_ROWS)
        pl.DataFrame(
            {
                "customer_id": "C" + pl.Series(whole(count * PART_ROWS // 6)).cast(pl.String),
                "order_id": part * PART_ROWS + np.arange(PART_ROWS),
                "date": np.datetime64("2025-01-01") + whole(700),
                "quantity": 1 + rng.poisson(2, PART_ROWS),
                "unit_price": rng.lognormal(2, 1, PART_ROWS).round(2),
                "channel": pl.Series(["web", "app", "shop"])[whole(3)],
                **{f"detail_{at}": rng.normal(size=PART_ROWS).round(3) for at in range(9)},
            }
        ).write_parquet(folder / f"part-{part:02}.parquet", compression="snappy")


def show(folder, label, *words, output="out"):
    seconds, peak = measured(*words, "-o", folder / output)
    print(f"| {label} | {seconds:.1f} s | | | {peak:.2f} GB |", flush=True)


def plain_columns(folder, millions):
    timed, size = partial(show, folder), f"{millions}M rows"
    write_parts(rows := folder / "rows", millions)
    for few, parts in ((3, "0[0-2]"), (10, "0?")):
        for how in ("--no-stream", "--stream") if few <= millions else ():
            timed(f"`segment {how}`, {few}M rows", "segment", rows / f"part-{parts}.*", how)
    timed(f"`segment`, {size}", "segment", rows, "--stream", output="model")
    timed(f"`apply`, {size}", "apply", folder / "model", rows, "--stream")
    timed(f"`evaluate`, {size}", "evaluate", rows, "--groups", "plan", "--stream")
    timed(f"`outliers`, {size}", "outliers", rows, "--stream")
    timed(f"`embed --method pca`, {size}", "embed", rows, "--method", "pca", "--stream")


def every_kind(folder, millions):
    timed, size = partial(show, folder), f"{millions}M rows of every kind"
    write_survey(rows := folder / "survey", millions)
    used = "--use", EVERY_KIND, "--text-model", "self"
    timed(f"`segment`, {size}", "segment", rows, *used, "--stream", output="model")
    timed(f"`apply`, {size}", "apply", folder / "model", rows, "--stream")


def purchases(folder, millions):
    write_log(log := folder / "log", millions)
    label = f"`segment --per`, {millions}M lines of {millions / 6:.2g}M customers"
    show(folder, label, "segment", log, "--per", "customer_id", "--stream")


TABLES = {"plain": plain_columns, "kinds": every_kind, "log": purchases}


def streaming(tables, millions):
    for table in tables:
        with tempfile.TemporaryDirectory() as name:
            TABLES[table](Path(name), millions)


def dask_kmeans():
    import dask.array
    import dask_ml.cluster
    from distributed import Client

    from sortal.cluster import KMeans

    points, _ = blobs(4_000_000, 16, 8, 4)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        parts = client.scatter(np.array_split(points, 8))
        rows = dask.array.concatenate(
            [dask.array.from_delayed(each, (len(points) // 8, 16), float) for each in parts]
        ).persist()
        options = {"init": points[:8], "max_iter": 10, "tol": 0}
        race(
            "k-means on Dask, 4M × 16, k 8, up to 10 rounds from one start",
            lambda: KMeans(8, **options).fit(rows),
            {"dask-ml": lambda: dask_ml.cluster.KMeans(8, **options).fit(rows)},
            lambda own, theirs: (
                "centres within "
                f"{np.abs(own.cluster_centers_ - theirs.cluster_centers_).max():.0e}, "
                f"{own.n_iter_} and {theirs.n_iter_} rounds"
            ),
        )


def run():
    streaming(TABLES, 30)
    dask_kmeans()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--millions", type=int, default=30)
    streaming(**vars(parser.parse_args()))
