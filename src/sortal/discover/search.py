"""Find segments in a sample."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np

from sortal.compute.blocks import map_blocks
from sortal.compute.nearest import nearest_centre
from sortal.discover import slicing
from sortal.discover.choose_k import USUAL_MAX_K, choose_k
from sortal.discover.finding import Finding, Settings
from sortal.discover.stability import certainty_from, resample, verdict_on
from sortal.errors import InputError
from sortal.model.assigners import Centres
from sortal.model.placing import Grouping
from sortal.table.columns import Column, Values
from sortal.table.scaling import even_encoder

SEARCH_ROWS = 10_000


def find_segments(columns: list[Column], values: Values, settings: Settings) -> Finding:
    encoder = even_encoder(columns, values)
    everything = encoder.encode(values)
    matrix = everything[:SEARCH_ROWS]
    most = settings.max_k or USUAL_MAX_K
    distinct = slicing.count_distinct(matrix, max(most + 1, settings.k or 0))
    if distinct < (settings.k or 2):
        raise InputError(f"There are only {distinct} different rows, too few for the segments.")
    tried = sorted({*range(1, min(most + 1, distinct) + 1), settings.k or 1})
    fits = map_blocks(
        lambda k: slicing.slice_centres(matrix, k, settings.generator(2, k)), tried, "Trying each k"
    )
    trials = map_blocks(lambda fit: slicing.trial_of(matrix, nearest_centre(matrix, fit)), fits)
    trials = [replace(trial, k=k) for trial, k in zip(trials, tried, strict=True)]
    k, how = (settings.k, "") if settings.k else choose_k(trials, most, settings)
    centres = fits[tried.index(k)]
    if len(everything) > len(matrix):
        centres = slicing.polished(everything, centres, settings.generator(3))
    grouping = Grouping.plain(Centres(centres[np.unique(nearest_centre(matrix, centres))]))
    placed = grouping.place(everything)
    refit = partial(slicing.refit_slices, matrix, k)
    stability = resample(placed.segment[: len(matrix)], refit, settings)
    verdict, why = verdict_on(stability)
    certainty = certainty_from(placed, stability, grouping.k)
    details = {"trials": [asdict(trial) for trial in trials if trial.k <= max(most, k)]}
    return Finding("kmeans", encoder, grouping, certainty, stability, verdict, [why, how], details)
