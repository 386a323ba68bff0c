"""Run the usual jobs on made-up tables, for the sake of the kernels that they compile."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import sortal
from sortal.jobs import shop


def groups(rows: int, columns: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3, columns))[np.arange(rows) % 3] + rng.normal(size=(rows, columns))
    return pl.DataFrame(np.where(rng.random(points.shape) < 0.002, np.nan, points)).fill_nan(None)


def rehearse(folder: Path) -> None:
    tables = {
        "shop": shop.customers(60_000, 0),
        "narrow": groups(300, 2),
        "wide": groups(4_000, 36),
    }
    for name, table in tables.items():
        table.write_csv(file := folder / f"{name}.csv", quote_style="non_numeric")
        sortal.segment(file, output=folder / name, quiet=True).apply(file)
    sortal.outliers(folder / "wide.csv", output=folder / "outliers", quiet=True)
    sortal.embed(groups(300, 8), method="map", quiet=True)
    shop.orders(200, 0).write_csv(file := folder / "orders.csv")
    sortal.segment(file, per="customer_id", output=folder / "orders", quiet=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        rehearse(Path(folder))
