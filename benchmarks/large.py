"""Streaming against memory, its peak at 30M rows, and k-means on a Dask array."""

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


def streaming(folder):
    def show(label, *words, output="out"):
        seconds, peak = measured(*words, "-o", folder / output)
        print(f"| {label} | {seconds:.1f} s | | | | {peak:.2f} GB |", flush=True)

    write_parts(rows := folder / "rows", 30)
    for millions, parts in ((3, "0[0-2]"), (10, "0?")):
        for how in ("--no-stream", "--stream"):
            show(f"`segment {how}`, {millions}M rows", "segment", rows / f"part-{parts}.*", how)
    show("`segment`, 30M rows", "segment", rows, output="model")
    show("`apply`, 30M rows", "apply", folder / "model", rows)
    show("`evaluate`, 30M rows", "evaluate", rows, "--groups", "plan")
    show("`outliers`, 30M rows", "outliers", rows)
    show("`embed --method pca`, 30M rows", "embed", rows, "--method", "pca")
    write_log(log := folder / "log", 30)
    show("`segment --per`, 30M lines of 5M customers", "segment", log, "--per", "customer_id")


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
            3,
            lambda: KMeans(8, **options).fit(rows),
            {"dask-ml": lambda: dask_ml.cluster.KMeans(8, **options).fit(rows)},
            lambda own, theirs: (
                "centres within "
                f"{np.abs(own.cluster_centers_ - theirs.cluster_centers_).max():.0e}, "
                f"{own.n_iter_} and {theirs.n_iter_} rounds"
            ),
        )


def run():
    with tempfile.TemporaryDirectory() as name:
        streaming(Path(name))
    dask_kmeans()
