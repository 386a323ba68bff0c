import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import sortal
from sortal.jobs.common import dataset
from sortal.table.blocks import table as blocks
from sortal.table.blocks.coding import coded_columns
from sortal.table.blocks.runners import DiskRunner, Runner
from sortal.table.values.few_values import few_values


@pytest.mark.parametrize("runner", [Runner, DiskRunner])
def test_only_a_few_repeated_words_become_codes_and_they_read_back_the_same(monkeypatch, runner):
    monkeypatch.setattr(blocks, "block_rows", lambda *_: 400)
    frame = pl.DataFrame(
        {
            "plan": ["free", None, "gold"] * 399 + ["only at the end"] * 3,
            "key": [f"k{row}" for row in range(1_200)],
            "many_in_all": [f"k{row // 3}" for row in range(1_200)],
            "amount": ["1.50", "none"] * 600,
            "empty": pl.Series([None] * 1_200, dtype=pl.String),
        }
    )
    table = blocks.Table.of(frame).moved(runner())
    coded = table.beside(coded_columns(table)).collect()
    assert coded.schema == {**frame.schema, "plan": pl.Enum(["free", "gold", "only at the end"])}
    assert_frame_equal(coded.cast({"plan": pl.String}), frame)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.none() | st.integers(0, 2), max_size=60),
    st.sampled_from([pl.Enum(["b", "a", "c"]), pl.Boolean, pl.Int8, pl.UInt64]),
    st.sampled_from([0, 100]),
)
def test_few_values_spell_each_cell_as_polars_does(codes, dtype, start):
    values = {pl.Enum: ["a", "b", "c"], pl.Boolean: [True, False, True]}
    values = values.get(dtype.base_type(), range(start, start + 3))
    cells = pl.Series([None if code is None else values[code] for code in codes], dtype=dtype)
    few = few_values(cells)
    assert few or len(set(codes) - {None}) < 1 or len(codes) < 3
    assert not few or few.per_cell([*few.texts, None]).tolist() == cells.cast(pl.String).to_list()


def test_codes_change_nothing_in_a_result(customers, monkeypatch):
    with_codes = sortal.evaluate(customers, "plan")
    monkeypatch.setattr(dataset, "coded_columns", lambda *_, **__: None)
    with_words = sortal.evaluate(customers, "plan")
    assert with_codes.summary == with_words.summary
    assert_frame_equal(with_codes.rows, with_words.rows)
