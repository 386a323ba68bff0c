import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

from sortal.model.predictor import Classes, Interval, LabelCoverage
from sortal.table.encoding.encoder import Curve, Encoder
from sortal.table.values.columns import Column

SCORES = np.array([[2.0, 0], [0, 1], [3, 2]])


def test_chances_are_tempered_and_near_even_where_no_label_reaches():
    ends = np.array([0.0, 10])
    encoder = Encoder((Curve(Column("x", "number"), ends, ends, 0.0, (0, 10), ""),))
    coverage = LabelCoverage(encoder, ends[:, None].astype(np.float32), np.array([True, False]))
    classes = Classes(("no", "yes"), "text", 0.5, 1, coverage=coverage)
    chances = classes.chances(SCORES, {"x": np.array([1.0, 2, 9])})
    np.testing.assert_allclose(chances[:2], softmax(SCORES[:2] / 2, axis=1))
    assert 0.5 < chances[2, 0] == pytest.approx(1 - chances[2, 1], abs=1e-9)
    assert chances[2, 0] < 0.52


def test_a_threshold_gives_the_rare_class_from_that_chance_on():
    chances = np.array([[0.9, 0.1], [0.75, 0.25], [0.4, 0.6]])
    assert Classes(("a", "b"), "text", 1, 1).decide(chances).tolist() == [0, 0, 1]
    assert Classes(("a", "b"), "text", 1, 1, 0.25).decide(chances).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("labels", "dtype", "cells"),
    [(("7", "1"), "whole", [1, 7]), (("true", "false"), "boolean", [False, True])],
)
def test_classes_are_written_as_the_target_was(labels, dtype, cells):
    found = Classes(labels, dtype, 1, 0).cells(np.array([1, 0]))
    assert found.equals(pl.Series(cells), check_dtypes=True)


def test_an_interval_runs_straight_between_its_bins_and_stops_at_its_least():
    interval = Interval(np.array([10.0, 20]), np.array([-2.0, -4]), np.array([1.0, 5]), least=0.0)
    found = np.column_stack(interval.around(np.array([1.0, 15, 100])))
    assert found.tolist() == [[1, 0, 2], [15, 12, 18], [100, 96, 105]]
