"""Fit the encoders that several jobs use, and say in a summary what they do."""

from dataclasses import replace
from functools import partial

import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.errors import InputError
from sortal.explain.formatting import span
from sortal.features.association import find_aliased_levels
from sortal.jobs.common.dataset import Dataset
from sortal.model.baseline import Baseline
from sortal.summaries.columns import ColumnEntry
from sortal.table.blocks.table import Table
from sortal.table.encoding.encoder import Curve, Encoder, Encoding, Lookup
from sortal.table.encoding.scaling import encoder_of, standard_encoder
from sortal.table.encoding.text import Words
from sortal.table.encoding.vectors import MAX_WIDTH, Vectors
from sortal.table.sampling.sample import Sample
from sortal.table.schema.roles import Role, Roles
from sortal.table.values.columns import Column, values_of
from sortal.table.values.names import folded
from sortal.vectors import sentences
from sortal.vectors.pca import Scatter

MAX_PCA_WIDTH = 4_000  # the axes take time that grows as its cube


def text_encodings(
    dataset: Dataset,
    sample: Sample,
    text_model: str | None,
    notes: list[str],
    max_width: int = MAX_WIDTH,
) -> list[Encoding]:
    """Return an encoding for each column of text or of vectors that is used."""
    texts = [
        Words.fit(column, sample.values[column.name], text_model, dataset.gate, dataset.seed)
        for column in dataset.roles.used
        if column.kind == "text"
    ]
    vectors = [
        Vectors.fit(column, sample.values[column.name], max_width)
        for column in dataset.roles.used
        if column.kind == "vector"
    ]
    encodings: list[Words | Vectors] = [*texts, *vectors]
    notes += [f"{own.column.name} was read as {own.how}." for own in encodings]
    others = (role for role in dataset.roles.all if role.tells and role.described and not role.used)
    if vectors and not dataset.use and any(others):
        notes.append("Beside an embedding, other columns are used only when named in --use.")
    foreign = ", ".join(text.column.name for text in texts if text.tokens)
    if foreign and not text_model and sentences.is_installed():
        notes.append(
            f"The default text model reads only English, so it was not used for {foreign}. "
            "--text-model takes a multilingual one."
        )
    return [*encodings]


def encoder_for(
    dataset: Dataset, sample: Sample, text_model: str | None, notes: list[str]
) -> Encoder:
    """Put all used columns, text and vectors too, on one scale."""
    plain = standard_encoder(
        [own for own in dataset.roles.used if not own.is_embedded], sample.values
    )
    return encoder_of([*plain.encodings, *text_encodings(dataset, sample, text_model, notes)])


def with_pca(table: Table, encoder: Encoder, dims: float) -> tuple[Encoder, Array]:
    """Return the encoder with a projection on `dims` axes, or on as many as keep that share of the
    variance, and each axis's share. The axes are those of all rows."""
    if not (0 < dims < 1 or (dims == int(dims) and 1 <= dims <= encoder.width)):
        raise InputError(
            f"--dims must be a share below 1, or a whole number up to {encoder.width}; "
            f"got {dims:g}."
        )
    if encoder.width > MAX_PCA_WIDTH:
        raise InputError(
            f"The columns encode to {encoder.width:,} numbers, and the limit is {MAX_PCA_WIDTH:,}. "
            "Use fewer."
        )
    with one_blas_thread():
        used = table.select(column.name for column in encoder.columns)
        scatter = used.total(partial(_scatter, encoder), "Finding the main axes")
    axes = scatter.axes()
    # Rounding hides the order in which the rows were added up.
    projection, centre = axes.leading(dims).round(7), axes.mean.round(7)
    return replace(encoder, projection=projection, centre=centre), axes.shares


def _scatter(encoder: Encoder, block: pl.DataFrame) -> Scatter:
    return Scatter.of(encoder.encode(values_of(encoder.columns, block)))


def baseline_of(
    columns: list[Column], sample: Sample, sizes: Array | None = None, far: int = 0
) -> Baseline | None:
    columns = [column for column in columns if column.kind != "text"]
    return Baseline.of(columns, sample.values, sizes, far) if columns else None


def in_name_order(columns: list[Column]) -> list[Column]:
    """Order by name, so that the order of a file's columns changes nothing."""
    return sorted(columns, key=lambda column: folded(column.name))


def in_telling_order(columns: list[Column], sample: Sample) -> list[Column]:
    """Columns with a level that only repeats another column's are mentioned last."""
    aliased = find_aliased_levels(columns := in_name_order(columns), sample.values)
    return sorted(columns, key=lambda column: column.name in aliased)


def used_for(column: Column, reason: str) -> ColumnEntry:
    """Return what a summary says of a column that the job was told to use."""
    return Role(column, True, reason).entry()


def column_entries(roles: Roles, encoder: Encoder) -> list[ColumnEntry]:
    """Say what was done with each column, with its range before and after scaling."""
    entries = {role.column.name: role.entry() for role in roles.all}
    for encoding in encoder.encodings:
        column, entry = encoding.column, entries[encoding.column.name]
        if not isinstance(encoding, Curve | Lookup):
            continue
        scaled = encoding.heights if isinstance(encoding, Curve) else encoding.vectors
        entry |= {
            "scaling": encoding.how,
            "range_after": [float(scaled.min()), float(scaled.max())],
        }
        if column.is_measure:
            low, high = roles[column.name].extent
            entry |= {"range_before": [low, high], "range_words": span(low, high, column, 4)}
    return list(entries.values())
