import datetime as dt
import re

import duckdb
import numpy as np
import polars as pl
import pytest

import sortal
from sortal.explain.segments.lifecycle import stages_of
from sortal.explain.segments.periods import best_run
from sortal.explain.segments.wording import _yes_or_no


def described(table, groups, **options):
    table = pl.DataFrame(table).with_columns(group=pl.Series(groups))
    found = sortal.evaluate(table, groups="group", **options).summary["segments"]
    return sorted(found, key=lambda segment: segment["id"])


@pytest.mark.parametrize("seed", range(12))
def test_names_are_short_distinct_and_true(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 10)
    groups = rng.choice(k, 600, p=rng.dirichlet(np.full(k, 6)))
    nouns = ["income", "debt", "credit utilisation over the quarter"][: 1 + seed % 3]
    table = {noun: rng.normal(rng.normal(0, 2, k)[groups]) for noun in nouns}
    table["income"] = np.exp(table["income"])
    segments = described(table, groups)
    assert len({segment["name"].lower() for segment in segments}) == k
    grade = r"(fairly high|fairly low|highest|lowest|high|low|mid-range)"
    checked = 0
    for at, segment in enumerate(segments):
        name = segment["name"].lower()
        assert len(name) <= 45
        for noun in nouns:
            said = re.search(rf"{grade} {noun}", segment["sentence"])
            if named := re.search(rf"{grade} (?:[a-z ]+ and )?{noun}", name):
                assert said and named[1] == said[1]
            if not said:
                continue
            sign = -1 if "low" in said[1] else 1
            medians = sign * np.array([np.median(table[noun][groups == own]) for own in range(k)])
            share_below = np.mean(sign * table[noun] < medians[at])
            assert 0.28 < share_below < 0.72 if said[1] == "mid-range" else share_below > 0.49
            assert not said[1].endswith("est") or medians.argmax() == at
            checked += 1
    assert checked >= k - 1


def test_segments_that_are_alike_still_get_names_of_their_own():
    segments = described({"x": np.tile([1, 2, 3], 20)}, np.repeat([0, 1, 2, 3], 15))
    assert len({segment["name"] for segment in segments}) == 4


def test_the_columns_that_form_a_grid_name_it():
    rng = np.random.default_rng(0)
    groups = np.repeat(range(4), 80)
    table = {
        "Age": rng.normal(40 + 12 * (groups == 0), 8),
        "Income": rng.normal(30 + 50 * (groups // 2), 6),
        "NumOrders": rng.poisson(3 + 30 * (groups % 2)),
    }
    assert [segment["name"] for segment in described(table, groups)] == [
        "Low income, few orders",
        "Low income, many orders",
        "High income, few orders",
        "High income, many orders",
    ]


def test_columns_that_move_together_are_one_theme_and_its_share_is_told():
    rng = np.random.default_rng(0)
    groups = np.repeat(range(3), [300, 200, 100])
    level = np.array([10, 40, 160])[groups]
    spends = {f"Mnt{own}": level * rng.lognormal(0, 0.4, 600) for own in ("Toys", "Tea", "Books")}
    pets = {"num_pets": rng.poisson(np.array([1.5, 1.5, 0.03])[groups])}
    top = described(spends | pets, groups, use=list(spends), noun="customers")[2]
    total = sum(spends.values())
    share = total[groups == 2].sum() / total.sum()
    assert top["name"] == "Highest spend"
    assert "no pets" in top["sentence"]
    assert top["sentence"].endswith(f"17% of the customers and bring {share:.0%} of the spend.")


def test_a_name_says_what_a_segment_has_and_not_where_it_is_average():
    rng = np.random.default_rng(0)
    groups = np.repeat(range(3), [300, 200, 100])
    table = {
        "balance": rng.lognormal(np.array([5, 7, 9])[groups], 0.2),
        "HasMortgage": rng.random(600) < np.array([0.05, 0.9, 0.1])[groups],
        "classes_booked": rng.poisson(np.array([1, 1, 20])[groups]),
    }
    _, middle, top = described(table, groups)
    assert middle["name"] == "With mortgage"
    assert middle["sentence"].startswith("They have a mortgage (")
    assert top["name"] == "Highest balance, most classes booked"


def test_a_percentage_keeps_its_sign_and_the_overall_figure_is_the_same_for_all():
    shares = np.r_[np.linspace(1, 20, 50), np.linspace(21.37, 90, 51)]
    low, high = described({"night_pct": shares}, [0] * 50 + [1] * 51)
    assert all("against a median of 21.4% overall" in own["sentence"] for own in (low, high))


def test_a_segment_is_not_low_where_most_rows_have_nothing():
    groups = np.repeat(range(3), [300, 200, 100])
    claims = np.r_[np.zeros(300), np.tile([0, 0, 1, 0, 1], 40), np.full(100, 9)]
    segments = described({"claims": claims, "age": groups * 20 + np.arange(600) % 9}, groups)
    assert "few claims" not in segments[1]["sentence"]


def test_a_segment_on_the_overall_median_is_told_by_its_share():
    once, _ = described({"orders": [1] * 70 + [4, 5, 6] * 10}, [0] * 70 + [1] * 30)
    assert once["sentence"] == "They have few orders (1 for 100% of them, against 70% overall)."


@pytest.mark.parametrize(
    ("words", "yes", "no"),
    [
        ("has car", "with car", "no car"),
        ("uses pool", "use pool", "do not use pool"),
        ("is student", "students", "not students"),
        ("married", "married", "not married"),
        ("crunchy", "crunchy", "not crunchy"),
        ("reliable", "reliable", "not reliable"),
        ("warranty", "with warranty", "no warranty"),
        ("paperless billing", "paperless billing", "no paperless billing"),
    ],
)
def test_yes_and_no_are_worded_by_the_kind_of_word(words, yes, no):
    assert (_yes_or_no(words, True).part, _yes_or_no(words, False).part) == (yes, no)


def test_times_that_span_midnight_are_told_and_ruled_around_the_clock():
    minutes = np.arange(0, 1440, 4)
    hours = minutes // 60
    table = pl.DataFrame({"time": [dt.time(*divmod(int(own), 60)) for own in minutes]})
    is_night = (hours >= 22) | (hours < 3)
    day, night = described(table, is_night.astype(int))
    assert (night["name"], day["name"]) == ("Night (22:00–03:00)", "03:00–22:00")
    assert night["rule_words"] == "time is from 22:00 until 03:00"
    assert night["profile"]["time"]["median"] == pytest.approx(0.5, abs=0.1)
    assert night["profile"]["time"]["mean"] == pytest.approx(0.5, abs=0.1)
    for segment, rows in ((night, is_night), (day, ~is_night)):
        found = duckdb.sql(f'SELECT {segment["rule"]} FROM "table"').fetchall()
        assert [holds for (holds,) in found] == rows.tolist()


def test_sql_applies_a_rule_that_spans_midnight():
    minutes = np.r_[-120:120:2, 600:800:2] % 1440
    shifts = pl.DataFrame({"time": [dt.time(*divmod(int(own), 60)) for own in minutes]})
    result = sortal.segment(shifts, 2, method="kmeans")
    assert " OR " in result.summary["segments"][0]["rule"]
    found = duckdb.sql(sortal.sql(result, "shifts", dialect="duckdb", rules=True)).pl()
    assert found["segment"].to_list() == [1] * 120 + [2] * 100


@pytest.mark.parametrize("is_circular", [False, True])
def test_the_best_run_is_that_of_a_full_search(is_circular):
    for gains in np.random.default_rng(0).normal(size=(50, 7)):
        runs = [
            (start, n) for start in range(7) for n in range(1, 8) if is_circular or start + n < 8
        ]
        first, last = best_run(gains, is_circular)
        best = max(np.roll(gains, -start)[:n].sum() for start, n in runs)
        assert np.roll(gains, -first)[: (last - first) % 7 + 1].sum() == pytest.approx(best)


FIGURES = "orders", "recency_days", "tenure_days", "net_spend"


def stages(kinds, window):
    rows = np.repeat(np.array(kinds, float), 10, axis=0)
    values, k = dict(zip(FIGURES, rows.T, strict=True)), len(kinds)
    return [own and own.name for own in stages_of(values, np.repeat(range(k), 10), k, window)]


def test_a_logs_segments_get_the_names_that_their_figures_earn():
    kinds = {
        "champions": (20, 5, 600, 4000),
        "loyal": (8, 30, 240, 500),
        "at risk": (6, 120, 270, 300),
        "lapsed repeat buyers": (4, 400, 490, 200),
        "lapsed one-time buyers": (1, 500, 500, 40),
        "one-time buyers": (1, 130, 130, 40),
        "new": (1, 10, 10, 40),
    }
    assert stages(list(kinds.values()), 730) == list(kinds)


def test_a_short_log_has_nobody_new_or_lapsed():
    assert stages([(1, 2, 2, 40), (1, 25, 25, 40)], 28) == ["one-time buyers"] * 2
