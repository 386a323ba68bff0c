import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

from sortal.discover.assigners import imitation
from sortal.discover.base.types import Settings
from sortal.discover.pool import RECIPES, propose
from sortal.discover.sample import SearchSample
from sortal.table.values.columns import Column

TRUTH = np.arange(360) % 4
CORNERS = 12 * np.column_stack(np.divmod(TRUTH, 2)) + np.random.default_rng(0).normal(size=(360, 2))
RINGS, RING_OF = make_circles(600, noise=0.03, factor=0.4, random_state=0)


def views_of(points):
    values = dict(zip("ab", points.T, strict=True))
    return SearchSample.of([Column(name, "number") for name in values], values, Settings()).views()


def test_every_recipe_proposes_groups_that_lie_far_apart():
    views = views_of(CORNERS)
    right = {
        proposal.recipe
        for proposal in propose(views, None).proposals
        if adjusted_rand_score(TRUTH, proposal.labels) == 1
    }
    assert right == {name for name, recipe in RECIPES.items() if recipe.view in views}


def test_only_recipes_for_shapes_follow_rings():
    proposals = propose(views_of(RINGS), 2).proposals
    right = [each for each in proposals if adjusted_rand_score(RING_OF, each.labels) > 0.99]
    methods = {RECIPES[each.recipe].method for each in right}
    assert "shapes" in methods
    assert "kmeans" not in methods


@pytest.mark.parametrize(("k", "max_k", "ks"), [(5, None, {5}), (None, 3, {2, 3})])
def test_proposals_keep_to_the_count_and_leave_no_group_empty(k, max_k, ks):
    proposals = propose(views_of(CORNERS), k, max_k).proposals
    assert {proposal.k for proposal in proposals} == ks
    assert all(len(np.unique(proposal.labels)) == proposal.k for proposal in proposals)


@pytest.mark.parametrize(("points", "labels"), [(CORNERS, TRUTH), (RINGS, RING_OF)])
def test_a_model_without_rows_gives_a_proposals_labels(points, labels):
    view = views_of(points)["gaussian"]
    encoder, grouping = imitation(view, view.mixed, labels)
    placed = grouping.place(encoder.encode(dict(zip("ab", points.T, strict=True)))).segment
    assert (placed == labels).mean() > 0.99
    assert not grouping.assigner.holds_rows
