"""Models that were once saved still open, and still give the answers saved beside them.

Run this file to add a model for a new kind or format. It never replaces one.
"""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal
from sortal.jobs import shop
from sortal.store.model_file import write_model
from sortal.store.model_format import FORMAT_VERSION

FOLDER = Path(__file__).with_name("models")


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.sortal")), ids=lambda path: path.stem)
def test_a_saved_model_gives_its_saved_answers(path):
    found = sortal.load(path).apply(path.with_suffix(".in.parquet")).rows
    assert_frame_equal(found, pl.read_parquet(path.with_suffix(".out.parquet")), abs_tol=2e-3)


def test_the_current_format_has_a_model_from_each_job():
    jobs = {path.stem.split("-")[1] for path in FOLDER.glob(f"v{FORMAT_VERSION}-*.sortal")}
    assert jobs == {"segment", "outliers", "rules", "embed", "learn"}


def kinds():
    people = shop.customers(300, 0)
    log = pl.DataFrame({"row": range(600)}).select(
        customer=pl.col("row") * 7 % 60,
        date=pl.date(2024, 1 + pl.col("row") % 12, 1 + pl.col("row") % 23),
        amount=(pl.col("row") * 7 % 60 + 1) * (1.5 + pl.col("row") % 7),
    )
    baskets = pl.DataFrame({"items": [["tea", "milk"], ["bread", "jam"], ["tea", "jam"]] * 30})
    yield "segment-auto", people, {}
    yield "segment-kmeans", people, {"method": "kmeans", "k": 3, "dims": 2}
    yield "segment-single", people, {"method": "single", "k": 2}
    yield "segment-per", log, {"per": "customer", "k": 2}
    yield "outliers-auto", people, {}
    yield "outliers-neighbours", people, {"method": "neighbours"}
    yield "outliers-per", log, {"per": "customer"}
    yield "outliers-levels", people.with_columns(errors=0, shop=pl.lit("web")), {}
    sines = {a + b: np.sin(ord(a) * np.arange(60) + ord(b)) for a in "bcd" for b in "klmn"}
    yield "outliers-wide", pl.DataFrame(sines), {}
    yield "rules-plain", baskets, {"min_support": 0.1, "min_confidence": 0.4}
    yield "embed-pca", people, {"method": "pca", "dims": 2}
    yield "embed-self", baskets, {"method": "self", "dims": 2}
    yield "embed-umap", people, {"method": "map"}  # embed-map was drawn by t-SNE
    yield "learn-tree", people, {"target": "churned", "model": "tree"}
    yield "learn-linear", people, {"target": "revenue", "model": "linear"}
    weekly = log.select("date", sales=pl.col("amount") + 300 * (pl.col("date").dt.weekday() > 5))
    yield "learn-seasonal", weekly, {"target": "sales", "model": "linear"}
    yield "learn-average", people.head(60), {"target": "churned"}


if __name__ == "__main__":
    for name, table, options in kinds():
        if not (path := FOLDER / f"v{FORMAT_VERSION}-{name}.sortal").exists():
            result = getattr(sortal, name.partition("-")[0])(table, **options)
            new = table if name == "segment-per" else table.head(20)
            new = shop.customers(20, 1) if name == "embed-umap" else new  # not its landmarks
            new.write_parquet(path.with_suffix(".in.parquet"))
            result.apply(new).rows.write_parquet(path.with_suffix(".out.parquet"))
            write_model(result.fitted, path)
