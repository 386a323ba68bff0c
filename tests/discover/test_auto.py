import tracemalloc
from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import sortal
from sortal.cluster import AutoCluster
from sortal.discover.ranking.network import RankingNetwork
from sortal.jobs import shop
from sortal.metrics.agreement import contingency_table


def planted(seed, rows=1500, apart=5.0):
    """Four groups in skewed, rounded and gappy columns, beside two columns that say nothing."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    hidden = np.eye(4)[truth] * apart / 2**0.5 + rng.normal(size=(rows, 4))
    tenure = np.where(rng.random(rows) < 0.02, np.nan, 40 + 5 * hidden[:, 2])
    table = {
        "spend": (30 * np.exp(0.4 * hidden[:, 0])).round(2),
        "visits": (25 + 4 * hidden[:, 1]).round(),
        "tenure": pl.Series(tenure).fill_nan(None),
        "basket": 100 + 12 * hidden[:, 3],
        "shoe": rng.normal(40, 3, rows),
        "colour": rng.choice(["red", "green", "blue"], rows),
    }
    return pl.DataFrame(table), truth


def one_population(kind, seed, rows=800):
    rng = np.random.default_rng(seed)
    tied = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 5))
    return {
        "square": rng.random((rows, 2)),
        "tied": tied,
        "skewed": np.exp(tied),
        "counts": rng.poisson(np.exp(tied / 2)),
        "zeros": np.maximum(tied, 0),
    }[kind]


def shares(result):
    return [each["share"] for each in result.summary["segments"]]


@pytest.mark.parametrize("seed", range(3))
def test_planted_groups_are_found_and_called_natural(seed):
    table, truth = planted(seed, apart=6)
    result = sortal.segment(table, seed=seed)
    assert (result.summary["k"], result.summary["verdict"]) == (4, "natural")
    assert adjusted_rand_score(truth, result.rows["segment"]) > 0.95
    unused = {each["name"] for each in result.summary["columns"] if not each["used"]}
    assert unused == {"shoe", "colour"}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["square", "tied", "skewed", "counts", "zeros"])
def test_one_population_is_sliced_and_never_called_natural(kind, seed):
    result = sortal.segment(one_population(kind, seed), seed=seed)
    assert result.summary["verdict"] != "natural"
    assert 2 <= result.summary["k"] <= 8
    assert 0.02 <= min(shares(result)) <= max(shares(result)) <= 0.8


def test_confidence_is_the_chance_of_being_right():
    table, truth = planted(0, rows=12_000, apart=4.5)
    result = sortal.segment(table)
    found, confidence = result.rows["segment"].to_numpy(), result.rows["confidence"].to_numpy()
    right = contingency_table(found, truth).argmax(axis=1)[found] == truth
    doubtful = (confidence > 0.7) & (confidence < 0.9)
    assert result.summary["confidence_is"] == "chance"
    assert right[doubtful].mean() == pytest.approx(confidence[doubtful].mean(), abs=0.07)


def test_confidence_in_slices_is_agreement():
    assert sortal.segment(one_population("tied", 0)).summary["confidence_is"] == "agreement"


def test_rings_are_followed():
    rng = np.random.default_rng(0)
    truth, angle = rng.integers(2, size=900), rng.uniform(0, 2 * np.pi, 900)
    radius = 1 + 2 * truth + rng.normal(0, 0.1, 900)
    model = AutoCluster().fit(np.c_[radius * np.cos(angle), radius * np.sin(angle)])
    assert (model.method_, model.verdict_) == ("shapes", "natural")
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert len(set(model.predict([[0, 1], [0, 3]]))) == 2


def test_shapes_that_centres_can_trace_hold_no_rows_and_export_to_sql():
    points, truth = make_circles(600, noise=0.05, factor=0.5, random_state=0)
    result = sortal.segment(points)
    assert adjusted_rand_score(truth, result.rows["segment"]) > 0.99
    assert (result.summary["method"], result.summary["verdict"]) == ("shapes", "natural")
    assert not any("holds some of the rows" in note for note in result.summary["notes"])
    rows = result.rows.drop("segment")  # noqa: F841 (DuckDB finds it by name)
    assert (
        duckdb.sql(sortal.sql(result, "rows")).pl()["segment"].to_list()
        == result.rows["segment"].to_list()
    )


def test_touching_diamonds_are_two_groups():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=800)
    points = rng.uniform(-1, 1, (800, 2)) @ [[1, 1], [-1, 1]] + np.outer(truth, [4, 0])
    assert adjusted_rand_score(truth, AutoCluster().fit(points).labels_) > 0.95


@pytest.mark.parametrize(("k", "columns"), [(60, 2), (25, 200)])
def test_many_groups_are_found_in_few_columns_or_in_embeddings(k, columns):
    rng = np.random.default_rng(0)
    truth, grid = rng.integers(k, size=40 * k), 8.0 * np.c_[divmod(np.arange(k), 8)]
    centres = grid if columns == 2 else rng.normal(size=(k, 20)) @ rng.normal(0, 0.2, (20, columns))
    model = AutoCluster().fit(centres[truth] + rng.normal(size=(len(truth), columns)))
    assert adjusted_rand_score(truth, model.labels_) > 0.95


@pytest.mark.parametrize("seed", [1, 2])
def test_a_group_is_not_cut_at_a_heap_of_equal_values(seed):
    """Of the customers with three or four orders, many have a coupon share of exactly 0."""
    log = shop.orders(2_000, seed).filter(pl.col("date") < date(2026, 1, 1))
    assert sortal.segment(log, per="customer_id").summary["k"] == len(shop.KINDS)


def test_spirals_are_followed():
    rng = np.random.default_rng(0)
    truth, along = rng.integers(2, size=1600), np.sqrt(rng.uniform(1, 16, 1600)) * np.pi
    arms = along * np.exp(1j * (along + np.pi * truth))
    model = AutoCluster().fit(np.c_[arms.real, arms.imag] + rng.normal(0, 0.2, (1600, 2)))
    assert adjusted_rand_score(truth, model.labels_) > 0.98


@pytest.mark.parametrize("rows", [1000, 8000])
def test_one_thread_is_not_natural(rows):
    rng = np.random.default_rng(0)
    along = rng.normal(size=rows)
    points = np.c_[along, np.sin(along / 2) + rng.normal(0, 1e-3, rows)]
    assert AutoCluster().fit(points).verdict_ != "natural"


def test_moons_are_natural_though_a_mixture_traces_them_unsteadily():
    points, truth = make_moons(1000, noise=0.07, random_state=0)
    model = AutoCluster().fit(points)
    assert model.verdict_ == "natural"
    assert adjusted_rand_score(truth, model.labels_) > 0.99


@pytest.mark.parametrize(("columns", "blank"), [(6, 0.35), (25, 0.4)])
def test_groups_are_found_where_few_rows_are_complete(columns, blank):
    rng = np.random.default_rng(0)
    truth, gaps = rng.integers(3, size=2000), rng.random((2000, columns)) < blank
    points = rng.normal(size=(2000, columns)) + 5 * ((truth[:, None] + np.arange(columns)) % 3)
    model = AutoCluster().fit(np.where(gaps, np.nan, points))
    assert (model.n_clusters_, model.verdict_) == (3, "natural")
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    tied = rng.normal(size=(2000, 1)) + rng.normal(size=(2000, columns))
    assert AutoCluster().fit(np.where(gaps, np.nan, tied)).verdict_ != "natural"


def test_a_piece_of_a_group_that_refits_do_not_find_again_is_no_segment():
    rng = np.random.default_rng(210)
    points = rng.normal(size=(40, 2)) + np.repeat([[0], [20]], 20, 0)
    assert np.bincount(AutoCluster().fit(points).labels_).tolist() == [20, 20]


def test_a_category_does_not_cut_groups_that_the_numbers_show_plainly():
    rng = np.random.default_rng(0)
    species, male = rng.integers(3, size=450), rng.random(450) < 0.5
    sizes = 7 * np.eye(4)[species] + 1.1 * male[:, None] + rng.normal(size=(450, 4))
    table = pl.DataFrame(sizes, orient="row").with_columns(male=male)
    assert adjusted_rand_score(species, sortal.segment(table).rows["segment"]) > 0.98


def test_where_every_cut_is_lopsided_one_without_a_crumb_is_taken():
    rng = np.random.default_rng(0)
    active = rng.random(4000) < 0.1
    table = np.c_[rng.lognormal(3, 1, 4000), rng.poisson(5, 4000), rng.random(4000)]
    assert min(shares(sortal.segment(table * active[:, None]))) > 0.02


def test_shapes_in_a_line_are_found_though_standardising_squeezes_them():
    rng = np.random.default_rng(0)
    truth = rng.integers(8, size=2400)
    points = rng.random((2400, 2)) + np.outer(truth, [1.35, 0])
    assert adjusted_rand_score(truth, AutoCluster().fit(points).labels_) > 0.99


@pytest.mark.parametrize("k", [1, 2, 4, 7])
def test_k_is_kept_to(k):
    assert sortal.segment(planted(0)[0], k=k).summary["k"] == k


def test_the_limits_steer_the_search():
    table = planted(0)[0]
    assert sortal.segment(table, max_k=3).summary["k"] <= 3
    assert min(shares(sortal.segment(table, min_size=0.15))) >= 0.15
    assert min(shares(sortal.segment(table, min_size=300))) >= 0.2


@pytest.mark.parametrize("method", ["auto", "ward"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_size": 0.499}, "At best, with 2 segments"),
        ({"k": 4, "min_size": 0.249}, "At best, with 4 segments"),
    ],
)
def test_a_limit_that_cannot_be_kept_is_refused(method, options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.segment(planted(0)[0], method=method, **options)


def test_a_heavy_weight_makes_a_column_decide():
    table = planted(0)[0]
    rules = sortal.segment(table, k=2, weight={"shoe": 100}).summary["segments"]
    assert all(each["rule"].startswith('"shoe"') and each["rule_recall"] > 0.9 for each in rules)


def test_a_weight_that_suits_the_natural_groups_keeps_them():
    table, truth = planted(0, apart=6)
    result = sortal.segment(table, weight={"spend": 1.5})
    assert result.summary["verdict"] == "natural"
    assert adjusted_rand_score(truth, result.rows["segment"]) > 0.95


def test_a_weight_on_a_repeated_column_is_not_lost():
    table = planted(0)[0].with_columns(shoe_in_inches=pl.col("shoe") / 4)
    segments = sortal.segment(table, k=2, weight={"shoe_in_inches": 100}).summary["segments"]
    assert all(each["rule"].startswith('"shoe"') for each in segments)


def test_a_weight_on_a_column_that_is_not_used_is_noted():
    notes = sortal.segment(planted(0)[0], ignore="shoe", weight="shoe=2").summary["notes"]
    assert "shoe has a weight, but is not used: named in ignore=." in notes


def test_a_column_that_repeats_another_counts_once():
    table = planted(0)[0]
    doubled = sortal.segment(table.with_columns(weekly_basket=pl.col("basket") / 4))
    assert doubled.summary["columns"][-1]["reason"] == "says the same as basket"
    assert doubled.rows["segment"].equals(sortal.segment(table).rows["segment"])


def test_levels_that_mark_the_same_rows_are_said_once():
    rng = np.random.default_rng(0)
    offline = rng.random(600) < 0.3
    extras = {
        name: np.where(offline, "No line", rng.choice(["Yes", "No"], 600))
        for name in ("backup", "support", "films")
    }
    numbers = {name: rng.normal(60 - 25 * offline, 8) for name in ("bill", "calls")}
    sentence = sortal.segment(extras | numbers, k=2).summary["segments"][1]["sentence"]
    assert sentence.lower().count("no line") == 1


def test_the_runners_up_and_the_splits_are_given():
    summary = sortal.segment(one_population("tied", 0)).summary
    assert all(each["why_not"] for each in summary["runners_up"]) and summary["runners_up"]
    assert [np.shape(each) for each in summary["splits"][:2]] == [(1, 2), (2, 3)]


def test_the_estimator_numbers_groups_by_size_and_takes_blanks():
    table, truth = planted(1, apart=6)
    points = table.drop("colour").to_numpy()
    model = AutoCluster().fit(points)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert (model.predict(points) == model.labels_).all()


def test_columns_named_in_use_are_all_used():
    table = planted(0)[0].with_columns(weekly_basket=pl.col("basket") / 4)
    columns = sortal.segment(table, use=table.columns).summary["columns"]
    assert all(column["used"] for column in columns)


def test_a_change_of_unit_changes_nothing():
    table = planted(0)[0].select("spend", "visits", "basket")
    in_cents = sortal.segment(table.with_columns(pl.col("basket") * 100))
    assert (
        adjusted_rand_score(sortal.segment(table).rows["segment"], in_cents.rows["segment"]) > 0.97
    )


@pytest.mark.parametrize("seed", range(2))
def test_a_gap_in_a_list_of_prices_is_no_gap_between_customers(seed):
    rng = np.random.default_rng(seed)
    prices = np.r_[rng.uniform(4, 40, 18), 380, 420].round(2)
    orders = rng.geometric(0.6, 1500)
    spend = np.array([rng.choice(prices, count).sum().round(2) for count in orders])
    table = {
        "orders": orders,
        "spend": spend,
        "basket": spend / orders,
        "days": rng.uniform(0, 365, 1500),
    }
    result = sortal.segment(table, seed=seed)
    assert result.summary["verdict"] != "natural"
    assert 3 <= result.summary["k"] <= 8


def test_slices_keep_the_few_big_spenders_in_view():
    rng = np.random.default_rng(0)
    size = rng.normal(size=3000)
    table = {
        name: np.exp(1.3 * (size + rng.normal(0, 0.6, 3000))) for name in ("food", "wine", "toys")
    }
    table["spend"] = sum(table.values())
    segments = sortal.segment(table, value="spend").summary["segments"]
    top = max(segments, key=lambda segment: segment["value_share"] / segment["share"])
    assert 0.02 <= top["share"] <= 0.12
    assert top["value_share"] > 0.35


def test_the_headline_counts_the_separate_groups():
    rng = np.random.default_rng(0)
    far = rng.random(900) < 0.2
    result = sortal.segment(rng.normal(size=(900, 4)) + 15 * far[:, None], k=5)
    assert "2 separate groups, cut into 5 segments" in " ".join(repr(result).split())


@pytest.mark.parametrize("apart", [0, 12])
def test_a_row_with_blanks_is_placed_by_what_it_has_and_less_surely(apart):
    rng = np.random.default_rng(0)
    size = rng.normal(size=(900, 1)) + apart * rng.integers(3, size=(900, 1))
    table = pl.DataFrame(size + rng.normal(0, 0.5, (900, 3)), ["spend", "income", "balance"])
    top = float(np.quantile(size, 0.97))
    new = {"spend": [top, top, None], "income": [top, None, None], "balance": [top, None, None]}
    rows = sortal.segment(table).apply(new).rows
    assert rows["segment"][0] == rows["segment"][1]
    assert rows["confidence"][0] > rows["confidence"][1] > rows["confidence"][2] <= 0.5
    assert rows["atypical"].to_list() == [False, False, True]


def test_midnight_splits_no_group():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    minutes = rng.normal(720 * truth, 60).astype(int) % 1440
    times = pl.Series(minutes * 60 * 10**9).cast(pl.Time)
    result = sortal.segment({"time": times, "spend": rng.normal(30, 5, 600)})
    assert adjusted_rand_score(truth, result.rows["segment"]) == 1


def test_very_many_columns_take_memory_in_proportion():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=60)
    points = rng.normal(size=(60, 1500)) + rng.normal(0, 0.5, (3, 1500))[truth]
    AutoCluster().fit(points[:, :300])  # compiling allocates too
    tracemalloc.start()
    labels, peak = AutoCluster().fit(points).labels_, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(truth, labels) == 1
    assert peak < 45 * points.nbytes  # a matrix of columns by columns would add 25 times


@pytest.mark.parametrize("apart", [0.0, 2.5])
def test_the_seed_moves_no_row_of_a_table_that_is_searched_whole(apart):
    table = planted(3, rows=400, apart=apart)[0]
    one, other = (sortal.segment(table, seed=seed) for seed in (1, 2))
    assert one.rows["segment"].equals(other.rows["segment"])
    assert one.summary["stability"] != other.summary["stability"]


def test_a_chance_dip_inside_one_of_two_plain_groups_makes_no_third():
    rng = np.random.default_rng(12)
    is_large = rng.random(400) < 0.4
    worth = np.where(is_large, 30e6, 400e3) * rng.lognormal(0, 0.35, 400)
    found = sortal.segment({"age": rng.integers(18, 36, 400), "worth": worth.round(-3)})
    assert adjusted_rand_score(is_large, found.rows["segment"]) == 1


@pytest.mark.parametrize(("distance", "k"), [(12, 3), (0, 2)])
def test_gaps_settle_a_ranking_that_is_torn_over_a_small_far_group(distance, k, monkeypatch):
    def torn(network, evidence, is_told_k):
        ranking = rank(network, evidence, is_told_k)
        chances = (evidence.recipes == 0) * ((evidence.ks == 2) + 0.6 * (evidence.ks == 3))
        return ranking._replace(chances=chances + 1e-9, rightness=np.ones(len(chances)))

    rank = RankingNetwork.rank
    monkeypatch.setattr(RankingNetwork, "rank", torn)
    centres = np.repeat([[0, 0], [40, 40], [40, 40 + distance]], [400, 360, 40], axis=0)
    points = centres + np.random.default_rng(0).normal(size=centres.shape)
    assert AutoCluster().fit(points).n_clusters_ == k


@pytest.mark.parametrize("apart", [0, 8])
def test_filled_blanks_make_no_gap_and_hide_none(apart):
    rng = np.random.default_rng(0)
    level = rng.normal(size=(3_000, 1)) + apart * (np.arange(3_000) % 2)[:, None]
    points = (100 * np.exp(level + 0.4 * rng.normal(size=(3_000, 3)))).round(1)
    points[rng.random(3_000) < 0.3, 1:] = np.nan
    assert (AutoCluster().fit(points).verdict_ == "natural") == (apart > 0)
