"""Numbered columns that hold one embedding act as one column of vectors."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal
from sortal.table.blocks.table import Table
from sortal.table.schema.components import embeddings_in

RNG, TOPIC = np.random.default_rng(0), np.arange(90) % 3
VECTORS = RNG.normal(size=(3, 64))[TOPIC] + RNG.normal(0, 0.4, (90, 64))
UNIT = VECTORS[:, :16] / np.linalg.norm(VECTORS[:, :16], axis=1, keepdims=True)
OTHERS = {"age": RNG.integers(18, 80, 90)}
BY_KMEANS = {"method": "kmeans", "k": 3, "max_k": 3}


def spread_out(vectors, form="dim_{}"):
    return {form.format(at): cells for at, cells in enumerate(vectors.T, 1)}


TABLE = pl.DataFrame({"id": range(90), **spread_out(VECTORS), **OTHERS})


@pytest.mark.parametrize(
    ("vectors", "form", "names"),
    [
        (VECTORS, "text_emb_{:03}", ["text_emb_001 to text_emb_064"]),
        (VECTORS, "{}", ["1 to 64"]),
        (UNIT, "f{}", ["f1 to f16"]),
        (np.tile(VECTORS, 2), "f{}", ["f1 to f128"]),
        (VECTORS, "sensor_{}", []),
        (np.exp(VECTORS), "e{}", []),
        (VECTORS[:, :20], "e{}", []),
        (RNG.normal(size=(90, 64)) * np.geomspace(10, 1, 64), "dim_{}", []),
    ],
)
def test_an_embedding_is_told_from_measurements(vectors, form, names):
    assert list(embeddings_in(Table.of(pl.DataFrame(spread_out(vectors, form))))) == names


def test_the_columns_give_the_segments_of_the_vectors_and_come_back_as_they_were(tmp_path):
    whole = sortal.segment({"vector": VECTORS, **OTHERS}, **BY_KMEANS).rows["segment"]
    found = sortal.segment(TABLE, **BY_KMEANS)
    assert [own["name"] for own in found.summary["columns"] if own["used"]] == ["dim_1 to dim_64"]
    assert found.rows["segment"].equals(whole)
    assert_frame_equal(found.rows[:, : TABLE.width], TABLE, check_exact=True)
    TABLE[:1, ::-1].write_csv(path := tmp_path / "one.csv")
    assert found.apply(path, keep="id").rows.row(0)[:2] == (0, whole[0])
    with pytest.raises(sortal.InputError, match="needs dim_1 to dim_64"):
        found.apply(TABLE.drop("dim_9"))


def test_an_added_column_gives_way_to_a_component():
    rows = sortal.embed(TABLE, dims=1).rows
    assert rows.columns == [*TABLE.columns, "sortal_dim_1"]


def test_columns_stay_apart_if_one_is_named_and_for_the_model_of_that_fit():
    found = sortal.segment(TABLE, use=["dim_1", "dim_2"], **BY_KMEANS)
    assert found.apply(TABLE).rows["segment"].equals(found.rows["segment"])
