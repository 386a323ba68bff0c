"""Embed rows by their principal components, or on a map that keeps neighbours together."""

from dataclasses import replace
from functools import partial

import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.errors import InputError
from sortal.explain.components import component_meanings
from sortal.explain.projection import MAP_ROWS
from sortal.explain.tokens import plane
from sortal.jobs.common.dataset import MIN_SAMPLE_ROWS, Dataset
from sortal.jobs.common.encoding import baseline_of, column_entries, encoder_for, with_pca
from sortal.jobs.common.result import HOLDS_ROWS, Result
from sortal.jobs.common.running import result_of
from sortal.jobs.embed.summary import EmbedSummary, PcaFacts
from sortal.jobs.embed.view import EmbedView
from sortal.model.embedding import EmbedModel
from sortal.progress import announce
from sortal.table.encoding.encoder import Encoder
from sortal.table.values.columns import values_of
from sortal.vectors import umap
from sortal.vectors.landmarks import DistinctRows, LandmarkMap

DESCRIBED_ROWS = 3_000
MAX_LANDMARKS = 200_000  # the model holds them, in up to 80 MB


def projected(
    dataset: Dataset, method: str, dims: float, text_model: str | None
) -> Result[EmbedSummary]:
    """A map is drawn from the first principal components."""
    if not any(column.is_embedded for column in dataset.roles.used):  # it only sets the scales
        dataset = replace(dataset, max_sample_rows=MIN_SAMPLE_ROWS)
    sample = dataset.sample
    notes: list[str] = []
    wide = encoder_for(dataset, sample, text_model, notes)
    kept = dims if method == "pca" else min(umap.AXES, wide.width)
    encoder, shares = with_pca(dataset.table, wide, kept)
    matrix, landmarks = encoder.encode(sample.values, slice(DESCRIBED_ROWS)), None
    facts: PcaFacts = {}
    if method == "map":
        landmarks = _landmark_map(dataset, encoder, int(dims), notes)
    else:
        facts["variance_kept"] = float(shares[: encoder.width].sum())
        facts["dimensions"] = [
            {"name": f"dim_{at + 1}", "variance": float(shares[at]), "meaning": meaning}
            for at, meaning in enumerate(
                component_meanings(encoder, sample.values, matrix, dataset.gate)
            )
        ]
    baseline = baseline_of(encoder.columns, sample)
    model = EmbedModel(encoder, landmarks, method, dataset.locale, baseline)
    with one_blas_thread():
        rows = dataset.rows_with(model.apply, model.adds, "Placing the rows", reads=model.columns)
    summary: EmbedSummary = {
        **dataset.header("embed"),
        "columns": column_entries(dataset.roles, wide),
        **facts,
        "method": method,
        "dims": len(model.adds),
        **dataset.footer(notes),
    }
    places = partial(_plane, landmarks, matrix[:MAP_ROWS])
    return result_of(
        dataset, rows, EmbedView(summary), model, map=places, shares=shares[:50].tolist()
    )


def _plane(landmarks: LandmarkMap | None, matrix: Array) -> object:
    return plane(landmarks.place(matrix) if landmarks else matrix)


def _landmark_map(dataset: Dataset, encoder: Encoder, dims: int, notes: list[str]) -> LandmarkMap:
    # One more than is kept tells whether any were left out.
    distinct = partial(_distinct_rows, encoder, MAX_LANDMARKS + 1, dataset.seed)
    table = dataset.table.select(column.name for column in encoder.columns)
    rows = table.total(distinct, "Gathering the rows").rows
    if len(rows) < umap.MIN_ROWS:
        raise InputError(f"A map needs at least {umap.MIN_ROWS} different rows.")
    notes.append(HOLDS_ROWS)
    if len(rows) > MAX_LANDMARKS:
        notes.append(
            f"The map was drawn for a sample of {MAX_LANDMARKS:,} rows. The others are placed "
            "among their nearest in it."
        )
    announce("Finding neighbours")
    return LandmarkMap.drawn(rows[:MAX_LANDMARKS], dims, dataset.seed)


def _distinct_rows(encoder: Encoder, limit: int, seed: int, block: pl.DataFrame) -> DistinctRows:
    return DistinctRows.of(encoder.encode(values_of(encoder.columns, block)), limit, seed)
