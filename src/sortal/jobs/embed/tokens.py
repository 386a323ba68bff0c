"""Embed rows by vectors that are learnt for their words, items or values."""

from dataclasses import replace
from functools import partial

import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.explain.tokens import neighbours, token_map
from sortal.jobs.common.baskets import (
    BasketForm,
    all_lists,
    basket_rows,
    list_column,
    lists_in,
)
from sortal.jobs.common.cell_items import cells_of, matrix_cells, vectors_aside
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.result import Result
from sortal.jobs.common.running import result_of
from sortal.jobs.embed.summary import EmbedSummary
from sortal.jobs.embed.view import EmbedView
from sortal.model.embedding import EmbedModel, TokenModel, as_tokens
from sortal.model.protocols import FittedModel
from sortal.progress import announce
from sortal.table.blocks.table import Table
from sortal.table.encoding.encoder import Encoder
from sortal.table.encoding.text import Tokens, Words, full_words
from sortal.table.encoding.text_model import SELF
from sortal.table.values.baskets import without_placeholders
from sortal.table.values.columns import Column

BANDS = 8
MAX_TRAINING_ROWS = 300_000


def token_vectors(dataset: Dataset, dims: int, form: BasketForm) -> Result[EmbedSummary]:
    if not list_column(dataset) and (found := matrix_cells(dataset)):
        dataset, form = found[0], BasketForm(cells=found[1])
    if form.cells or list_column(dataset):
        step = len(dataset.table) // MAX_TRAINING_ROWS + 1
        lists = all_lists(dataset.table, form.cells).gather_every(step)
        return _of_items(dataset, dims, form, without_placeholders(dataset.gate.baskets(lists)))
    dataset = dataset.with_roles(reserved=vectors_aside(dataset))
    used, sample = dataset.roles.used, dataset.sample
    if all(column.kind != "text" for column in used):
        cells = cells_of(used, sample.values, BANDS)
        return _of_items(dataset, dims, BasketForm(cells=cells), lists_in(sample.frame, cells))
    if len(used) > 1:
        raise InputError(
            "--method self takes one column of text, or columns without text. Name it in --use."
        )
    return _of_words(dataset, dims, used[0], sample.values[used[0].name])


def _of_items(
    dataset: Dataset, dims: int, form: BasketForm, lists: pl.Series
) -> Result[EmbedSummary]:
    announce("Learning vectors")
    tokens = Tokens.of_items(as_tokens(lists), dataset.gate, dims, dataset.seed)
    model = TokenModel(tokens, form.basket, form.item, form.cells, dataset.locale)
    rows = basket_rows(dataset, model, "Placing the rows")
    return _result(dataset, rows, model, tokens, list(tokens.shown.names))


def _of_words(dataset: Dataset, dims: int, column: Column, texts: Array) -> Result[EmbedSummary]:
    words = Words.fit(column, texts, SELF, dataset.gate, dataset.seed, dims)
    assert words.tokens
    unscaled = Encoder((replace(words, mean=words.mean * 0, scale=1.0),))
    model = EmbedModel(unscaled, None, SELF, dataset.locale)
    rows = dataset.rows_with(model.apply, model.adds, "Placing the rows")
    labels = full_words(words.tokens.shown.names, texts, dataset.gate)
    return _result(dataset, rows, model, words.tokens, labels)


def _result(
    dataset: Dataset, rows: Table, model: FittedModel, tokens: Tokens, labels: list[str]
) -> Result[EmbedSummary]:
    """`labels` are those of the tokens that may be shown."""
    shown = tokens.shown
    summary: EmbedSummary = {
        **dataset.header("embed"),
        "method": SELF,
        "dims": len(model.adds),
        "n_tokens": len(tokens.names),
        "neighbours": neighbours(shown, labels),
        "columns": [role.entry() for role in dataset.roles.all],
        **dataset.footer([]),
    }
    return result_of(
        dataset, rows, EmbedView(summary), model, map=partial(token_map, shown, labels)
    )
