import numpy as np
import polars as pl
import pytest

import sortal
from sortal.explain.outcomes import wilson

KMEANS = {"k": 3, "method": "kmeans", "outcome": "bought"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 300))
    weights = np.exp(rng.normal(0.5 * x, 0.4))
    return pl.DataFrame(
        {"x": x, "y": y, "bought": rng.random(300) < 0.4, "weight": weights / weights.mean()}
    )


def test_whole_weights_equal_repeated_rows(table):
    counted = table.with_columns(weight=(2 * pl.col("weight")).round().cast(int))
    rows = np.repeat(np.arange(len(table)), counted["weight"])
    weighted = sortal.segment(counted, row_weight="weight", **KMEANS)
    repeated = sortal.segment(counted.drop("weight")[rows], **KMEANS)
    assert weighted.rows["segment"][rows].equals(repeated.rows["segment"])
    for ours, theirs in zip(
        *(own.summary["segments"] for own in (weighted, repeated)), strict=True
    ):
        for key in ("size", "name", "rule", "rule_precision", "stability"):
            assert ours[key] == theirs[key]
        assert ours["profile"]["x"] == pytest.approx(theirs["profile"]["x"])


@pytest.mark.parametrize("scale", [1, 1e-3, 5_000])
def test_figures_are_weighted_and_intervals_go_by_the_effective_size(table, scale):
    scaled = table.with_columns(pl.col("weight") * scale)
    result = sortal.segment(scaled, row_weight="weight", **KMEANS)
    again = result.apply(scaled).summary
    for segment, applied in zip(result.summary["segments"], again["segments"], strict=True):
        own = result.rows.filter(pl.col("segment") == segment["id"])
        weights, [outcome] = own["weight"].to_numpy(), segment["outcomes"]
        rate, count = (
            np.average(own["bought"], weights=weights),
            weights.sum() ** 2 / (weights @ weights),
        )
        assert segment["share"] == pytest.approx(weights.sum() / (300 * scale))
        assert applied["share"] == pytest.approx(segment["share"])
        assert segment["profile"]["y"]["mean"] == pytest.approx(
            np.average(own["y"], weights=weights)
        )
        assert (outcome["low"], outcome["high"]) == pytest.approx(wilson(rate * count, count))
    assert not again["drift"]["refit"]


def test_a_sampling_weight_is_no_input_but_a_body_weight_is(table):
    summary = sortal.segment(table, **KMEANS).summary
    assert not summary["columns"][3]["used"] and "row_weight='weight'" in summary["notes"][0]
    summary = sortal.segment(table.with_columns(pl.col("weight") * 10 + 60), **KMEANS).summary
    assert summary["columns"][3]["used"] and "row_weight=" not in str(summary["notes"])


def test_a_negative_weight_is_refused(table):
    with pytest.raises(sortal.InputError, match="from 0 up"):
        sortal.segment(table, row_weight="x")
