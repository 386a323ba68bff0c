import numpy as np
import polars as pl
import pytest

from sortal.model.assigners import Centres
from sortal.model.assignment import Grouping
from sortal.model.segments import Certainty, Segment, SegmentModel
from sortal.table.encoding.encoder import Curve, Encoder
from sortal.table.values.columns import Column
from sortal.table.values.read_options import ParseLocale

ENDS = np.array([-100.0, 100])
ROWS = pl.DataFrame({"x": [-1.0, 1, 4, 11, 19, 30]})
MODEL = SegmentModel(
    Encoder((Curve(Column("x", "number"), ENDS, ENDS, None, (-100, 100), ""),)),
    Grouping.plain(Centres(np.array([[0.0], [10], [20]]))),
    Certainty(np.array([0.0, 100]), np.array([0.5, 1]), np.full(3, 25.0), np.ones(1)),
    tuple(Segment(at + 1, name, 1 / 3, centroid=np.zeros(1)) for at, name in enumerate("abc")),
    "kmeans",
    "natural",
    ParseLocale(),
)


def segments(model):
    return model.apply(ROWS)["segment"].to_list()


def test_a_row_gets_its_nearest_centre_a_confidence_by_its_lead_and_a_mark_if_it_is_far():
    added = MODEL.apply(ROWS)
    assert added["segment_name"].to_list() == list("aaabcc")
    assert added["confidence"].to_list() == [1, 0.9, 0.6, 0.9, 0.9, 1]
    assert added["atypical"].arg_true().to_list() == [5]


def test_a_row_with_nothing_to_go_on_is_an_atypical_guess():
    _, _, confidence, atypical = MODEL.apply(pl.DataFrame({"x": [None]})).row(0)
    assert (confidence, atypical) == (0.333, True)


def test_merging_splitting_and_reordering_move_just_the_rows_concerned():
    assert segments(MODEL.merged({1, 3})) == [1, 1, 1, 2, 1, 1]
    assert segments(MODEL.split(0, np.zeros(1), np.ones(1), id=7)) == [1, 7, 7, 2, 3, 3]
    assert segments(MODEL.in_order(np.array([2, 0, 1]), renumber=True)) == [2, 2, 2, 3, 1, 1]


def test_a_merged_segment_has_the_centroid_and_radius_of_its_parts_rows():
    rows = np.random.default_rng(0).normal(size=(30, 2)) + np.arange(30)[:, None]

    def of(own):
        radius = own.var(axis=0).sum() ** 0.5
        return Segment(1, "", len(own) / 30, centroid=own.mean(axis=0), radius=radius)

    whole = Segment.of_parts([of(rows[:10]), of(rows[10:])])
    assert (*whole.centroid, whole.radius) == pytest.approx((*of(rows).centroid, of(rows).radius))
