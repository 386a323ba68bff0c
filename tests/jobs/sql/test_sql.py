import datetime
import subprocess
import sys
from itertools import product

import numpy as np
import polars as pl
import pytest
import sqlglot
from databases import DATABASES, TABLE, quoted
from made_up_logs import FORMS, rolled_up, tidy_log, with_refunds

import sortal
from sortal.jobs import shop
from sortal.sqlgen.dialects import DIALECTS
from sortal.sqlgen.rollup import customers_query
from sortal.sqlgen.source import Source

AWKWARD = {"visits": 'say "hi"', "spend": "Spend (€); 50%", "joined": "order", "plan": "v0__'s {0}"}


@pytest.fixture(params=DATABASES)
def run(request):
    def run(model, frame, **options):
        query = sortal.sql(model, TABLE, dialect=request.param, **options)
        return DATABASES[request.param](frame, query)

    return run


def agreement(found, expected, key="customer_id", column="segment"):
    segments = dict(zip(found[key], found[column], strict=True))
    assert len(found[key]) == expected.height
    return np.mean([segments[id] == segment for id, segment in expected[key, column].rows()])


def damaged(frame, seed=0):
    """Blank a tenth of each column, and bring in unseen and respelt categories and extremes."""
    rng = np.random.default_rng(seed)

    def sometimes(name, value):
        chosen = pl.Series(rng.random(frame.height) < 0.1)
        return pl.when(chosen).then(value).otherwise(name).alias(name)

    for value in (pl.lit("O'Neil \\ new"), " " + pl.col("plan").str.to_uppercase(), pl.lit("")):
        frame = frame.with_columns(sometimes("plan", value))
    frame = frame.with_columns(sometimes("spend", pl.col("spend") * 1e6))
    return frame.with_columns(sometimes(name, None) for name in AWKWARD)


@pytest.fixture(
    scope="module",
    params=[{}, {"method": "kmeans", "k": 6}, {"method": "gmm", "k": 4}, {"dims": 2, "k": 4}]
    + [{"method": "kmedoids", "k": 4, "metric": each} for each in ("manhattan", "cosine")],
    ids=lambda options: "-".join(map(str, options.values())) or "auto",
)
def model(request, customers):
    return sortal.segment(customers.rename(AWKWARD), **request.param)


def test_the_query_agrees_with_apply_on_damaged_rows_with_awkward_names(model, run, make_customers):
    fresh = damaged(make_customers(2000, seed=1)).rename(AWKWARD)
    found = run(model, fresh)
    assert list(found) == [*fresh.columns, "segment", "segment_name"]
    assert agreement(found, model.apply(fresh).rows) >= 0.999


def selected_in_other_dialects(model):
    """Each must parse as one query."""
    for dialect, rules in product(["bigquery", "snowflake"], [False, True]):
        [query] = sqlglot.parse(sortal.sql(model, "a.b", dialect=dialect, rules=rules), dialect)
        yield query.named_selects


def test_the_other_dialects_parse(model):
    assert list(selected_in_other_dialects(model)) == [["*", "segment_name"]] * 4


def test_the_other_dialects_parse_for_a_log(log_model):
    assert list(selected_in_other_dialects(log_model)) == [["*", "segment_name"]] * 4


@pytest.fixture(scope="module")
def mixed():
    rng, rows = np.random.default_rng(2), 1500
    start = datetime.datetime(2024, 1, 1)
    frame = pl.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(rows)],
            "member": rng.random(rows) < 0.4,
            "opted_in": rng.choice(["Yes", "No"], rows),
            "town": rng.choice(["Zürich", "ÉVRY", "L'Aquila", "a\\b"], rows),
            "seen": [
                start + datetime.timedelta(hours=int(n)) for n in rng.integers(9e3, size=rows)
            ],
            "balance": rng.normal(0, 1e-3, rows),
            "segment": rng.choice(["old", "older"], rows),
        }
    )
    return frame, sortal.segment(frame, method="kmeans", k=9)


def test_flags_accents_and_times_agree_and_an_own_segment_column_is_kept(mixed, run):
    frame, result = mixed
    found = run(result, frame)
    assert list(found) == [*frame.columns, "sortal_segment", "segment_name"]
    assert agreement(found, result.rows, column="sortal_segment") >= 0.999


@pytest.fixture(scope="module")
def log():
    rng, log = np.random.default_rng(3), shop.orders(500, 0)
    return log.with_columns(
        amount=pl.col("amount") * np.where(rng.random(log.height) < 0.05, -1, 1),
        status=rng.choice(["paid", "Cancelled"], log.height, p=[0.95, 0.05]),
        customer_id=pl.when(pl.Series(rng.random(log.height) > 0.03)).then("customer_id"),
        country=pl.Series(["UK", "FR", "DE"]).gather(log["customer_id"] % 3),
    )


@pytest.fixture(scope="module")
def log_model(log):
    return sortal.segment(log, per="customer_id", k=6, as_of="2025-12-31", window="6m")


@pytest.mark.parametrize("as_of", [None, "2025-10-15"])
def test_the_query_for_a_log_rolls_it_up(log, log_model, run, as_of):
    found, expected = run(log_model, log, as_of=as_of), log_model.apply(log, as_of=as_of).rows
    assert list(found) == expected.columns[:-2]
    assert agreement(found, expected) >= 0.999
    assert sorted(found["net_spend"]) == pytest.approx(sorted(expected["net_spend"]))


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("form", [*FORMS, "refunds"])
def test_the_query_reads_each_form_of_log_as_apply_does(form, database):
    log = FORMS[form](tidy_log()) if form in FORMS else with_refunds(tidy_log())
    customers, rollup = rolled_up(log)
    for name in ("bigquery", "snowflake") if database == "sqlite" else ():  # once is enough
        sqlglot.parse_one(
            f"{customers_query(rollup, 't', None, Source(DIALECTS[name]))} SELECT 1", name
        )
    query = customers_query(rollup, quoted(TABLE), None, Source(DIALECTS[database]))
    found = DATABASES[database](log, f"{query} SELECT * FROM sortal_customers")
    expected = customers.table.collect()
    at = [found["customer"].index(each) for each in expected["customer"]]
    assert len(at) == len(found["customer"])
    for name in rollup.figure_names:
        assert [float(found[name][row]) for row in at] == pytest.approx(expected[name].to_list())


@pytest.mark.parametrize("database", DATABASES)
def test_the_query_keeps_a_region_of_na(database):
    is_home = pl.col("customer") < "k3"
    log = tidy_log().with_columns(region=is_home.replace_strict({True: "NA", False: "EMEA"}))
    query = customers_query(rolled_up(log)[1], quoted(TABLE), None, Source(DIALECTS[database]))
    found = DATABASES[database](log, f"{query} SELECT * FROM sortal_customers")
    assert set(found["region"]) == {"NA", "EMEA"}


def test_an_edited_model_gives_its_own_numbers(segmented, customers, run):
    found = run(sortal.edit(segmented, merge="1,2"), customers)
    assert agreement(found, segmented.rows.with_columns(pl.col("segment").replace(2, 1))) == 1


@pytest.fixture(scope="module")
def linked(customers):
    return sortal.segment(
        customers.rename(AWKWARD),
        method="ward",
        k=8,
        use=[AWKWARD[each] for each in ("visits", "spend", "joined")],
    )


def test_a_model_of_stored_rows_is_refused_with_rules_offered(linked):
    with pytest.raises(sortal.InputError, match=r"stored rows.*rules=.*\d+%"):
        sortal.sql(linked, TABLE)


def stated_agreement(model):
    return float(sortal.sql(model, TABLE, rules=True).partition("%")[0].split()[-1]) / 100


@pytest.mark.parametrize("merge", [None, "1,4"])
def test_rules_agree_as_often_as_they_say(linked, customers, run, merge):
    model, frame = sortal.edit(linked, merge=merge) if merge else linked, customers.rename(AWKWARD)
    measured = agreement(run(model, frame, rules=True), model.apply(frame).rows)
    assert 0.5 < measured < 1
    assert -0.006 < measured - stated_agreement(model) < (0.1 if merge else 0.006)


def test_rules_on_flags_and_times_agree_as_often_as_they_say(mixed, run):
    frame, result = mixed
    measured = agreement(run(result, frame, rules=True), result.rows, column="sortal_segment")
    assert stated_agreement(result) == pytest.approx(measured, abs=0.006)


@pytest.mark.parametrize("rules", [False, True])
def test_numbers_held_as_text_and_words_held_as_flags_change_nothing(mixed, run, rules):
    frame = mixed[0].select("customer_id", "opted_in", "balance")
    result = sortal.segment(frame, method="kmeans", k=4)
    retyped = frame.with_columns(pl.col("opted_in") == "Yes", pl.col("balance").cast(pl.String))
    found = run(result, retyped, rules=rules)
    assert found["segment"] == run(result, frame, rules=rules)["segment"]
    assert len(set(found["segment"])) == 4


def test_the_command_prints_the_query_and_nothing_else(saved):
    command = [sys.executable, "-m", "sortal", "sql", saved, "--table", TABLE]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (sortal.sql(saved, TABLE) + "\n", "")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"dialect": "oracle"}, "duckdb, postgres"), ({"as_of": "2025-01-01"}, "per=")],
)
def test_mistakes_are_named(segmented, options, words):
    with pytest.raises(sortal.InputError, match=words):
        sortal.sql(segmented, TABLE, **options)


def test_withheld_levels_are_matched_as_apply_matches_them(run):
    values = ["Zoë O'Quorn", "qzx@example.com", "Qzx " + "long " * 9, "Rare.", "web"]
    kind = np.repeat(np.arange(5), [30, 30, 4, 4, 30])
    frame = pl.DataFrame({"id": range(len(kind)), "manager": np.array(values)[kind]})
    frame = frame.with_columns(pl.col("id").cast(pl.String), n=pl.Series(kind % 2 + 0.5))
    model = sortal.segment(frame, k=5, method="kmeans", use="manager,n", kind="manager=category")
    assert model.rows["segment"].n_unique() == 5
    respelt = [" QZX@example.com", "rare", "new", "", None]
    new = pl.DataFrame({"id": list("abcde"), "manager": respelt, "n": 1.5})
    frame = pl.concat([frame, new])
    assert agreement(run(model, frame), model.apply(frame).rows, "id") == 1
