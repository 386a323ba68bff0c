"""A job that needs a few columns of a typed source reads only those."""

import polars as pl
import pytest

from sortal.jobs.common.opening import read_columns
from sortal.table.io import split
from sortal.table.values.read_options import ReadOptions

WIDE = pl.DataFrame(
    {
        "Arm": ["a", "b"] * 50,
        "spend": ["1,250", "2,500"] * 50,
        "price": ["0,5", "12,75"] * 50,
        "old_segment": [1, 2] * 50,
    }
)


@pytest.fixture(params=["polars", "pandas", "parquet", "pieces"])
def read(request, tmp_path, monkeypatch):
    WIDE.write_parquet(path := tmp_path / "wide.parquet")
    data = {"polars": WIDE, "pandas": WIDE.to_pandas()}.get(request.param, path)
    monkeypatch.setattr(split, "PIECE_BYTES", 100)
    reading = ReadOptions(stream=request.param == "pieces")
    return lambda *only: read_columns(only, data, reading).table.collect()


def test_only_the_named_columns_are_read(read):
    assert read("arm", "*segment", "*absent").equals(WIDE["Arm", "old_segment"])


def test_all_are_read_if_one_is_missing_so_that_a_message_can_list_them(read):
    assert read("arm", "spent").columns == WIDE.columns


def test_the_other_columns_still_settle_how_text_is_parsed(read):
    assert read("spend")["spend"].to_list() == [1.25, 2.5] * 50


def test_a_folder_of_mixed_formats_is_read_whole(tmp_path):
    WIDE.write_parquet(tmp_path / "1.parquet")
    WIDE.write_csv(tmp_path / "2.csv")
    assert read_columns(["Arm"], tmp_path, ReadOptions()).table.collect().shape == (200, 4)
