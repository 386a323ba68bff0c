import numpy as np
from hypothesis import given
from made_up import arrays, blobs, quick

from sortal.model.baseline import Baseline
from sortal.table.values.columns import Column, Level

AMOUNT = Column("amount", "number")


def histogram_of(column, values):
    return Baseline.of([column], {column.name: values}).histograms[0]


@quick
@given(arrays())
def test_a_histogram_has_the_deciles_for_edges_and_counts_each_value_once(points):
    known = points[:, 0].astype(float)
    histogram = histogram_of(AMOUNT, np.r_[known, np.nan])
    edges = histogram.edges
    assert np.isin(np.quantile(known, np.linspace(0, 1, 11)[1:-1], method="lower"), edges).all()
    expected = np.bincount((known[:, None] > edges).sum(axis=1), minlength=len(edges) + 1)
    assert histogram.counts.tolist() == [*expected, 1]


def test_a_value_that_most_rows_share_has_a_bin_of_its_own():
    histogram = histogram_of(AMOUNT, np.r_[np.arange(30), np.full(970, 1000.0)])
    assert len({histogram.count(np.array([value])).argmax() for value in (999, 1000, 1001)}) == 3


def test_a_category_has_bins_for_its_levels_for_other_values_and_for_blanks():
    plan = Column("plan", "category", levels=(Level("a", ("a",)), Level("b", ("b",))))
    assert histogram_of(plan, np.array([0, 0, 1, 3])).counts.tolist() == [2, 1, 0, 1]


def test_vectors_count_as_far_only_away_from_the_old_ones():
    vectors = blobs(3_000, 16).astype(np.float32)
    histogram = histogram_of(Column("vector", "vector", length=16), vectors[:2_000])
    assert 20 < histogram.count(vectors[2_000:])[-2] < 90  # one in twenty
    assert histogram.count(vectors[2_000:] + 20)[-2] == 1_000
