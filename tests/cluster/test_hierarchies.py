import itertools

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from made_up import arrays, blobs, quick, same_groups
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from sortal.cluster import AgglomerativeClustering, DivisiveClustering, agglomerative

LINKAGES = agglomerative.LINKAGES


@pytest.mark.parametrize("method", LINKAGES)
@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (200, 1), (2500, 6)])
def test_the_linkage_matrix_is_scipys(method, rows, columns):
    points = blobs(rows, columns)
    model = AgglomerativeClustering(linkage=method).fit(points)
    np.testing.assert_allclose(model.linkage_matrix_, hierarchy.linkage(points, method), atol=1e-9)
    assert (model.predict(points) == model.labels_).all()


def gap(method, first, second):
    if method == "ward":
        weight = 2 * len(first) * len(second) / (len(first) + len(second))
        return np.sqrt(weight) * np.linalg.norm(first.mean(axis=0) - second.mean(axis=0))
    return {"single": np.min, "complete": np.max, "average": np.mean}[method](cdist(first, second))


@quick
@given(arrays(most_rows=22), st.sampled_from(LINKAGES), st.sampled_from([2, 1500]))
def test_even_with_ties_each_merge_joins_two_nearest_groups(points, method, few):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agglomerative, "FEW_GROUPS", few)
        matrix = AgglomerativeClustering(linkage=method).fit(points).linkage_matrix_
    groups = {row: points[[row]].astype(float) for row in range(len(points))}
    for new, (first, second, height, size) in enumerate(matrix, len(points)):
        least = min(gap(method, *pair) for pair in itertools.combinations(groups.values(), 2))
        pair = groups.pop(int(first)), groups.pop(int(second))
        assert [height, gap(method, *pair)] == pytest.approx([least, least], rel=1e-12, abs=1e-6)
        groups[new] = np.vstack(pair)
        assert size == len(groups[new])


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "canberra", "precomputed"])
@pytest.mark.parametrize("method", LINKAGES[1:])
def test_other_distances_and_a_threshold_match_scikit_learn(metric, method):
    points = blobs(90, 4)
    rows = cdist(points, points) if metric == "precomputed" else points
    whole = AgglomerativeClustering(linkage=method, metric=metric).fit(rows)
    options = {
        "linkage": method,
        "metric": metric,
        "distance_threshold": whole.distances_[-6:-4].mean(),
    }
    ours, theirs = (
        each(None, **options).fit(rows)
        for each in (AgglomerativeClustering, sklearn.cluster.AgglomerativeClustering)
    )
    assert ours.n_clusters_ == theirs.n_clusters_ == 6
    assert same_groups(ours.labels_, theirs.labels_)
    assert (whole.cut(6) == ours.labels_).all()


def test_all_pairs_that_cannot_fit_are_refused_with_the_size_and_an_alternative():
    with pytest.raises(ValueError, match=r"3,000,000 rows.* GB.*ward"):
        AgglomerativeClustering(linkage="average").fit(np.zeros((3_000_000, 1)))


def test_the_divisive_tree_is_one_tree_cut_at_any_k():
    points = blobs(400, 3, groups=5, apart=9)
    model = DivisiveClustering(5, random_state=0).fit(points)
    assert same_groups(
        model.labels_, sklearn.cluster.KMeans(5, n_init=9, random_state=0).fit_predict(points)
    )
    for k in (1, 4, 5, 40):
        coarse, fine = model.cut(k), model.cut(k + 1)
        assert len(set(coarse)) == k
        assert len(set(zip(coarse, fine, strict=True))) == k + 1
        assert (coarse == DivisiveClustering(k, random_state=0).fit_predict(points)).all()
    assert (model.predict(points) == model.labels_).all()
    assert hierarchy.is_valid_linkage(model.linkage_matrix_)


def test_divisive_stops_at_the_distinct_rows():
    assert DivisiveClustering(4).fit([[0], [0], [0], [1], [1]]).n_clusters_ == 2
