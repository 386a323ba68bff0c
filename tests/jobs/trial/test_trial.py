import numpy as np
import polars as pl
import pytest
from markupsafe import escape
from scipy import stats

import sortal

FLAT = np.full((8, 3), 0.1)
OWN = FLAT + 0.08 * (np.arange(8)[:, None] % 3 == np.arange(3))
ARMS = ["a", "b", "c"]


def people(rng, rows):
    return pl.DataFrame({"group": rng.integers(1, 9, rows)})


def played(rng, rows, rates):
    chances = rates[rows["group"] - 1, rows["arm"].replace_strict(ARMS, range(3))]
    return rows.with_columns(bought=rng.random(rows.height) < chances)


def results(rates, rows=6000, odds=None, seed=0):
    rng = np.random.default_rng(seed)
    return played(rng, people(rng, rows).with_columns(arm=rng.choice(ARMS, rows, p=odds)), rates)


def tried(rows, **options):
    return sortal.trial(rows, "group", "arm", "bought", **options)


def test_each_segments_own_arm_is_found_with_wilson_intervals():
    rows = results(OWN, 20_000, odds=[0.6, 0.25, 0.15], seed=1)
    result = tried(rows)
    summary = result.summary
    assert [each["best_arm"] for each in summary["segments"]] == (ARMS * 3)[:8]
    assert summary["helps"] is True
    assert summary["gain_low"] < 0.05 < summary["gain_high"]
    assert result.rows.height == 24
    for cell in result.rows.to_dicts():
        own = rows.filter(group=cell["segment"], arm=cell["arm"])["bought"]
        interval = stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
        expected = own.mean(), *interval
        assert (cell["mean"], cell["low"], cell["high"]) == pytest.approx(expected, abs=1e-4)


def test_one_arm_that_is_best_everywhere_is_said_plainly(tmp_path):
    summary = tried(results(FLAT + np.array([0, 0.1, 0])), output=tmp_path).summary
    assert (summary["helps"], summary["best_single_arm"]) == (False, "b")
    assert "does not beat sending “b” to all" in (tmp_path / "report.html").read_text("utf-8")


def test_amounts_and_outcomes_to_minimise():
    rows = results(FLAT).with_columns(noise=np.random.default_rng(1).normal(50, 10, 6000))
    is_own = (pl.col("group") <= 4) == (pl.col("arm") == "a")
    rows = rows.filter(pl.col("arm") != "c").with_columns(bought=pl.col("noise") + 6 * is_own)
    for minimise, best in ((False, "aaaabbbb"), (True, "bbbbaaaa")):
        summary = tried(rows, minimise=minimise).summary
        assert "".join(each["best_arm"] for each in summary["segments"]) == best
        assert summary["gain"] == pytest.approx(3, abs=0.6)


def test_neither_the_seed_nor_the_order_of_the_rows_moves_the_gain():
    rows = results(FLAT)
    again = tried(rows.sample(fraction=1, shuffle=True, seed=1), seed=7).summary
    assert again["gain"] == pytest.approx(tried(rows).summary["gain"]) != 0


def test_a_lift_has_the_interval_of_newcombes_example(tmp_path):
    bought = [True] * 56 + [False] * 14 + [True] * 48 + [False] * 32
    rows = {"arm": ["mail"] * 70 + ["None"] * 80, "bought": bought}
    pl.DataFrame(rows).write_csv(path := tmp_path / "results.csv")
    result = sortal.trial(path, arm="arm", outcome="bought", control="none")
    summary = result.summary
    lift = [summary[key] for key in ("lift", "lift_low", "lift_high")]
    assert lift == pytest.approx([0.2, 0.0524, 0.3339], abs=1e-4)
    assert (summary["control"], summary["lift_arm"], summary["beats_control"]) == (
        "None",
        "mail",
        True,
    )
    assert (summary["gain"], summary["helps"], summary["best_single_arm"]) == (0, False, "mail")
    assert dict(result.rows["arm", "lift"].rows()) == {"mail": pytest.approx(0.2), "None": None}
    assert "“mail” lifts bought by 20.00 points" in repr(result)
    with pytest.raises(sortal.InputError, match=r"needs groups=.*control="):
        sortal.trial(rows, arm="arm", outcome="bought")


def test_each_segment_has_its_lift_and_the_gain_is_as_without_a_control():
    rows = results(OWN).with_columns(pl.col("bought") * np.linspace(5, 50, 6000))
    result = tried(rows, control="c")
    assert result.summary["gain"] == tried(rows).summary["gain"]
    for cell in result.rows.filter(pl.col("arm") != "c").to_dicts():
        own, held = (
            rows.filter(group=cell["segment"], arm=arm)["bought"] for arm in (cell["arm"], "c")
        )
        interval = stats.ttest_ind(own, held, equal_var=False).confidence_interval()
        assert cell["lift"] == pytest.approx(own.mean() - held.mean())
        assert (cell["lift_low"], cell["lift_high"]) == pytest.approx(interval, abs=0.02)


def test_a_fall_beats_the_control_only_where_less_is_better():
    rows = results(FLAT + np.array([0, 0.1, 0.1]))
    less, more = (tried(rows, control="c", minimise=own).summary for own in (True, False))
    assert (less["lift_arm"], less["beats_control"], more["beats_control"]) == ("a", True, False)
    assert less["lift_low"] < -0.1 < less["lift_high"] < 0


def test_a_larger_holdout_among_poor_buyers_makes_no_lift():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=30_000)
    is_held = rng.random(30_000) < np.array([0.5, 0.1, 0])[group]
    bought = rng.random(30_000) < np.array([0.05, 0.3, 0.6])[group]
    rows = {"group": group, "arm": 1 - is_held, "bought": bought}
    summary = tried(rows, control=0).summary
    lifts = [
        bought[(group == own) & ~is_held].mean() - bought[(group == own) & is_held].mean()
        for own in (0, 1)
    ]
    assert summary["lift"] == pytest.approx(np.average(lifts, weights=np.bincount(group)[:2]))
    assert bought[~is_held].mean() - bought[is_held].mean() > 0.2 and not summary["beats_control"]
    assert {arm["lift"] for arm in summary["segments"][2]["arms"]} == {None}


def test_a_holdout_of_one_in_a_hundred_is_enough():
    assert tried(results(FLAT, odds=[0.99, 0.01, 0]), control="b").summary["lift_arm"] == "a"


def test_segments_are_found_in_the_rows_and_shown_by_name(segmented, tmp_path):
    names = {own["id"]: own["name"] for own in segmented.summary["segments"]}
    plan = sortal.trial(segmented.rows, plan=True, arms="mail,held")
    # As when the campaign's own file calls its arms "segment".
    rows = plan.rows.rename({"segment": "sortal_segment", "arm": "segment"})
    found = sortal.trial(rows, arm="segment", outcome="Churn", control="held", output=tmp_path)
    bare = rows.drop("segment_name")
    by_model = sortal.trial(bare, "sortal_segment", "segment", "Churn", model=segmented)
    for result in (plan, found, by_model):
        assert {own["id"]: own["name"] for own in result.summary["segments"]} == names
        assert f"2. {names[2]}" in repr(result)
    assert dict(found.rows["segment", "segment_name"].rows()) == names
    assert f"2. {escape(names[2])}" in (tmp_path / "report.html").read_text("utf-8")
    assert "name" not in sortal.trial(rows, "plan", "segment", "Churn").summary["segments"][0]


def test_groups_that_are_the_arms_are_refused():
    rows = results(FLAT)
    with pytest.raises(sortal.InputError, match="groups that are the arms"):
        sortal.trial(rows, "arm", "arm", "bought")
    with pytest.raises(sortal.InputError, match="the groups are the arms"):
        tried(rows.with_columns(group="got " + pl.col("arm")))


@pytest.mark.parametrize("column", ["arm", "bought"])
def test_groups_formed_from_the_arm_or_the_outcome_are_refused(column):
    rows = results(FLAT, 600).with_columns(age=np.random.default_rng(0).normal(size=600))
    tainted = sortal.segment(rows, k=4, method="kmeans", use=["age", column])
    with pytest.raises(sortal.InputError, match=f"formed from {column}"):
        sortal.trial(tainted.rows, "segment", "arm", "bought", model=tainted)
    sound = sortal.segment(rows, k=4, method="kmeans", use="age")
    assert sortal.trial(sound.rows, "segment", "arm", "bought", model=sound).rows.height == 12


def test_a_plan_deals_arms_evenly_within_segments_and_by_the_seed():
    rows = people(np.random.default_rng(0), 1000)
    first, again, other = (
        sortal.trial(rows, "group", plan=True, arms="a,b,c", seed=seed).rows for seed in (0, 0, 1)
    )
    assert first["group"].equals(rows["group"])
    counts = first.group_by("group", "arm").len().group_by("group").agg("len")["len"]
    assert all(len(each) == 3 and each.max() - each.min() <= 1 for each in counts)
    assert first.equals(again)
    assert (first["arm"] == other["arm"]).mean() < 0.4


def test_the_rows_that_a_plan_asks_for_show_the_lift_four_times_in_five():
    rng = np.random.default_rng(0)
    plan = sortal.trial(people(rng, 80), "group", plan=True, arms="a,b", baseline=0.1, lift=0.03)
    rows = plan.summary["rows_needed_each"]
    usual, lifted = (rng.binomial(rows, rate, 20_000) / rows for rate in (0.1, 0.13))
    error = np.sqrt((usual * (1 - usual) + lifted * (1 - lifted)) / rows)
    assert (lifted - usual > 1.96 * error).mean() == pytest.approx(0.8, abs=0.015)
    assert plan.summary["rows_needed"] == rows * 2 * 8


def test_next_draws_arms_at_the_odds_that_it_records():
    later = pl.DataFrame({"group": [1] * 5000 + [99, None]})
    rows = tried(results(OWN), next=later).rows
    drawn = rows.head(5000).group_by("arm", "arm_probability").len().sort("arm")
    assert (drawn["len"] / 5000).to_list() == pytest.approx(drawn["arm_probability"], abs=0.02)
    assert drawn["arm_probability"][0] > 0.7 > drawn["arm_probability"].min() >= 0.05
    assert rows["arm_probability"][-2:].to_list() == pytest.approx([1 / 3] * 2, abs=1e-5)


def test_waves_by_next_earn_more_than_an_even_split():
    rng, earned = np.random.default_rng(0), []
    for seed in range(5):
        plan = sortal.trial(people(rng, 2000), "group", plan=True, arms=ARMS, seed=seed)
        rows = played(rng, plan.rows, OWN)
        for _ in range(4):
            wave = tried(rows, next=people(rng, 2000), seed=seed).rows
            rows = pl.concat([rows, played(rng, wave, OWN)])
        earned.append(rows["bought"][2000:].mean())
    assert min(earned) > OWN.mean() + 0.02


def test_recorded_odds_keep_a_good_season_from_flattering_the_favoured_arm():
    rng, first = np.random.default_rng(0), results(FLAT, 20_000)
    wave = tried(results(OWN), next=people(rng, 20_000)).rows
    waves = [first.with_columns(arm_probability=1 / 3), played(rng, wave, FLAT + 0.3)]
    rows = pl.concat(waves, how="diagonal")
    assert tried(rows.drop("arm_probability")).summary["gain"] > 0.05
    assert abs(tried(rows).summary["gain"]) < 0.02


def test_a_wave_on_rows_of_an_earlier_one_is_weighted_by_its_own_odds():
    rng = np.random.default_rng(0)
    first = results(OWN).with_columns(arm_probability=1 / 3)
    second = tried(first, next=first).rows.with_columns(bought=rng.random(6000) < 0.2)
    alone = second.select(
        "group", "bought", arm="sortal_arm", arm_probability="sortal_arm_probability"
    )
    beside = sortal.trial(second, "group", "sortal_arm", "bought")
    assert beside.summary["arms"] == tried(alone).summary["arms"]


def test_a_plan_for_amounts_takes_their_spread_from_the_past_and_a_baseline_as_given():
    rows = people(np.random.default_rng(0), 100).with_columns(spend=np.tile([30.0, 50.0], 50))
    plan = sortal.trial(rows, "group", outcome="spend", plan=True, arms="a,b", baseline=25).summary
    assert (plan["baseline"], plan["lift"], plan["is_rate"]) == (25, 5, False)
    assert plan["rows_needed_each"] == 63  # 7.85 × (10² + 10²) / 5²


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"arm": "arm"}, "arm= and outcome="),
        ({"plan": True, "arms": "a,a"}, "two or more different arms"),
        ({"plan": True, "arms": "a,b", "baseline": 10}, "are rates"),
        ({"arm": "arm", "outcome": "bought", "lift": 0.1}, "need plan="),
        ({"plan": True, "arms": "a,b", "next": "others.csv"}, "not both"),
        ({"arm": "bought", "outcome": "arm"}, "yes and no, or of amounts"),
        ({"arm": "arm", "outcome": "bought", "control": "none"}, "no arm “none”, but “"),
        ({"plan": True, "arms": "a,b", "control": "a"}, "not for plan="),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(sortal.InputError, match=words):
        sortal.trial(results(FLAT, 300), "group", **options)
