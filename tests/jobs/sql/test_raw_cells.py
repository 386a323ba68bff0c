"""The query reads a table that holds a messy file's cells as they are, like `apply` the file."""

import re
from datetime import datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot
from databases import DATABASES, TABLE, in_duckdb, in_postgres, quoted
from made_up_logs import tidy_log

import sortal
from sortal.sqlgen.dialects import DIALECTS
from sortal.sqlgen.source import Source

ROWS = 120
rng = np.random.default_rng(0)
AMOUNTS = rng.lognormal(7, 1.5, ROWS).round(2).tolist()
MOMENTS = [datetime(2022, 1, 1) + timedelta(seconds=int(n)) for n in rng.integers(7e7, size=ROWS)]
GERMAN = str.maketrans(",.", ".,")
MONTHS = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"


def cells(values, *forms):
    """Write the values in each form by turns, with some blanks and a cell that is nonsense."""
    written = [forms[at % len(forms)](value) for at, value in enumerate(values)]
    return [None, "n/a", "12-15", " ", *written[4:]]


def numbers(*forms):
    return cells(AMOUNTS, *(form if callable(form) else form.format for form in forms))


def dates(*forms):
    return cells(MOMENTS, *(form if callable(form) else f"{{:{form}}}".format for form in forms))


COLUMNS = {
    "plain": numbers("{}", "{:e}"),
    "dollars": numbers("${:,.2f}", "-${:,.2f}", "(${:,.0f})", lambda _: "$ -", "$ {:.1f} "),
    "simple dollars": numbers("${:,.2f}", "-${:,.0f}"),
    "euros": numbers(lambda n: f"{n:,.2f}\u00a0€".translate(GERMAN)),
    "commas": numbers(lambda n: f"{n:,.0f}".translate(GERMAN), lambda n: f"{n}".translate(GERMAN)),
    "swiss": numbers(lambda n: f"CHF {n:,.2f}".replace(",", "'")),
    "french": numbers(lambda n: f"{n:,.2f}".replace(",", "\u202f").replace(".", ",")),
    "balance": numbers("{:.2f} DR", "{:.2f} CR"),
    "rate": numbers("{:.1f}%"),
    "weight": numbers("{:.0f}lbs", "{:.0f} lb", "{:.1f} kg"),
    "followers": numbers("{:.1f}k", "{:.0f}", "{:.2f}M", "{:,.0f}+"),
    "area": numbers("{:.0f} m2"),
    "height": numbers(lambda n: f"{4 + int(n) % 3}'{int(n) % 11}\""),
    "talk": numbers(lambda n: f"{int(n) // 60}h {int(n) % 60}m", lambda n: f"{int(n) % 60}m"),
    "duration": numbers(lambda n: f"{int(n) % 9} days {int(n) % 24:02}:{int(n) % 59:02}:07"),
    "iso": [*dates("%Y-%m-%d")[:-1], "2023-02-30"],
    "american": dates("%m/%d/%Y"),
    "british": dates("%d/%m/%Y %H:%M"),
    "dotted": dates("%d.%m.%y"),
    "named": dates("%a, %d %b %Y", "%B %d, %Y %I:%M %p", "%d-%b-%y"),
    "german": dates(lambda day: f"{day.day}. {MONTHS.split()[day.month - 1]} {day.year}"),
    "zoned": dates("%Y-%m-%dT%H:%M:%S-03:30", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+0900"),
    "months": dates("%b-%y"),
    "billed": [f"{moment:%Y%m}" for moment in MOMENTS],
    "stamped": dates(*(f"%b %d, %Y at %I:%M %p {zone}" for zone in ("PST", "GMT+2", "GMT-3:30"))),
    "central": dates("%Y-%m-%d %H:%M:%S CST", "%Y-%m-%d %H:%M:%S CDT"),
    "weeks": dates("%G-W%V", "%GW%V", "%G-W%V-%u"),
    "closed": dates("%Y-%m-%d", "9999-12-31", "%Y-%m-%d", "1900-01-01"),
    "digits": [f"{moment:%Y%m%d}" for moment in MOMENTS],
    "order_date": [f"{(moment - datetime(1899, 12, 30)).days}" for moment in MOMENTS],
    "opens": [f"{moment:%I:%M %p}" for moment in MOMENTS],
}
RAW = pl.DataFrame(COLUMNS)


@pytest.fixture(scope="module", autouse=True)
def few_refits():
    """The verdict plays no part in a query, and on so few rows its refits are many."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sortal.discover.validation.stability.MAX_REFITS", (4, 4))
        yield


def fit(data, method="kmeans", **options):
    """With `k` given, `max_k` only spares the other fits that the report's charts compare."""
    return sortal.segment(data, method=method, max_k=2, **options)


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    RAW.write_csv(path := tmp_path_factory.mktemp("messy") / "messy.csv")
    result = fit(path, k=5, use=RAW.columns)
    return result.apply(path).rows, result


@pytest.mark.parametrize("database", DATABASES)
def test_each_cell_has_the_value_that_sortal_reads(messy, database):
    model = messy[1].model.fitted
    source = Source(DIALECTS[database], model.locale)
    values = (
        f"{source.value(column, 't.' + quoted(column.name))} AS {quoted(column.name)}"
        for column in model.columns
    )
    query = f"SELECT {', '.join(values)} FROM {quoted(TABLE)} AS t"
    assert {column.name for column in model.columns if column.is_measure} == set(RAW.columns)
    for table in (RAW, messy[1].rows.select(RAW.columns).drop("opens", "zoned", "stamped")):
        found = DATABASES[database](RAW.with_columns(table), query)
        for column in model.columns:
            expected = column.values(messy[1].rows)
            own = np.array(found[column.name], float)
            np.testing.assert_allclose(own, expected, rtol=1e-9, err_msg=column.name)


@pytest.mark.parametrize("database", DATABASES)
def test_the_query_on_the_raw_table_gives_the_segments_and_names_of_apply(messy, database):
    expected, result = messy
    found = DATABASES[database](RAW, sortal.sql(result, TABLE, dialect=database))
    assert list(found["segment"]) == expected["segment"].to_list()
    assert list(found["segment_name"]) == expected["segment_name"].to_list()


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_warehouses_queries_parse(messy, dialect):
    [query] = sqlglot.parse(sortal.sql(messy[1], "t", dialect=dialect), dialect)
    assert query.named_selects == ["*", "segment_name"]


@pytest.fixture(
    scope="module",
    params=[
        "simple dollars",
        "dollars",
        "french",
        "commas",
        "weight",
        "american",
        "named",
        "billed",
        "order_date",
        "closed",
    ],
)
def one_column(request):
    frame = RAW.select(request.param)
    return frame, fit(frame, k=3)


def test_a_rule_counts_truly_on_formatted_text(one_column):
    frame, result = one_column
    for segment in result.summary["segments"]:
        query = f"SELECT COALESCE({segment['rule']}, FALSE) AS meets FROM {quoted(TABLE)}"
        meets = np.array(in_duckdb(frame, query)["meets"])
        member = (result.rows["segment"] == segment["id"]).to_numpy()
        assert segment["rule_precision"] == pytest.approx(member[meets].mean())
        assert segment["rule_recall"] == pytest.approx(meets[member].mean())


@pytest.mark.parametrize("database", DATABASES)
def test_the_rules_agree_as_they_say_on_formatted_text(one_column, database):
    frame, result = one_column
    found = DATABASES[database](frame, sortal.sql(result, TABLE, dialect=database, rules=True))
    agreement = (result.rows["segment"] == pl.Series(found["segment"])).mean()
    assert agreement == pytest.approx(result.model.fitted.rules_agreement)


def test_the_types_of_postgres_and_duckdb_are_read_in_any_session():
    moments = pl.Series(MOMENTS).dt.replace_time_zone("UTC")
    frame = pl.DataFrame(
        {
            "paid": [f"${amount:,.2f}" for amount in AMOUNTS],
            "waited": [timedelta(minutes=int(amount)) for amount in AMOUNTS[::-1]],
            "seen": moments.dt.truncate("1d") + timedelta(hours=23),
            "day": moments.reverse().dt.strftime("%Y%m%d").cast(pl.Int64),
        }
    )
    result = fit(frame, k=12, use=frame.columns)
    text = frame.with_columns(waited=pl.format("{} minutes", pl.col("waited").dt.total_minutes()))
    types = {"paid": "MONEY", "waited": "INTERVAL", "seen": "TIMESTAMPTZ"}
    for name, run in (
        ("duckdb", lambda query: in_duckdb(frame, query)),
        ("postgres", lambda query: in_postgres(text, query, **types)),
    ):
        source, model = Source(DIALECTS[name]), result.model.fitted
        seen = source.value(next(own for own in model.columns if own.name == "seen"), "t.seen")
        days = run(f"SELECT {seen} AS days FROM {quoted(TABLE)} AS t")["days"]
        assert np.array(days) % 1 == pytest.approx(23 / 24)
        found = run(f"SELECT segment FROM ({sortal.sql(result, TABLE, dialect=name)}) AS t")
        assert list(found["segment"]) == result.rows["segment"].to_list()
    with pytest.raises(sortal.InputError, match="waited holds intervals"):
        sortal.sql(result, TABLE, dialect="sqlite")


@pytest.fixture(scope="module")
def plain():
    return fit({"x": AMOUNTS, "y": AMOUNTS[::-1]}, k=4)


@pytest.mark.parametrize("database", DATABASES)
def test_nan_and_infinity_are_blanks(plain, database):
    new = pl.DataFrame({"x": [np.nan, np.inf, -np.inf] * 9, "y": AMOUNTS[:27]})
    found = DATABASES[database](new, sortal.sql(plain, TABLE, dialect=database))
    assert list(found["segment"]) == plain.apply(new).rows["segment"].to_list()


@pytest.fixture(scope="module", params=[None, "customer"])
def padded(request, tmp_path_factory):
    log = tidy_log()
    frame = log.with_columns(pl.format("${}", pl.col(pl.Float64)).name.keep()).rename(
        {name: f" {name}\n" for name in log.columns}
    )
    frame.write_csv(path := tmp_path_factory.mktemp("padded") / "table.csv")
    return frame, path, fit(path, k=3, per=request.param)


@pytest.mark.parametrize("database", DATABASES)
def test_headers_are_named_as_the_file_has_them(padded, database):
    frame, path, result = padded
    query = sortal.sql(result, TABLE, dialect=database)
    tables = [DATABASES[database](frame, query)]
    if database == "duckdb":  # which trims the names itself
        tables.append(duckdb.sql(query.replace(quoted(TABLE), f"'{path}'")).pl())
    for found in tables:
        assert sorted(found["segment"]) == sorted(result.rows["segment"])


def test_a_repeated_header_is_refused_until_its_column_is_named(tmp_path):
    frame = pl.DataFrame({"x": AMOUNTS, "second": AMOUNTS[::-1]})
    (path := tmp_path / "table.csv").write_text("x,x\n" + frame.write_csv(include_header=False))
    result = fit(path, k=3)
    with pytest.raises(sortal.InputError, match=r"x_2.*column="):
        sortal.sql(result, TABLE)
    found = in_duckdb(frame, sortal.sql(result, TABLE, column="x_2=second"))
    assert list(found["segment"]) == result.rows["segment"].to_list()


@pytest.mark.parametrize(
    "written",
    [
        dates("%d.%m.%Y %H.%M"),
        dates("%a %b %d %H:%M:%S UTC %Y"),
        numbers("${:.2f}", lambda n: f"$.{int(n)}"),
    ],
)
def test_what_sql_cannot_read_is_refused_by_name(written):
    result = fit({"odd one": written}, k=2)
    with pytest.raises(sortal.InputError, match=r"odd one has .* written like"):
        sortal.sql(result, TABLE)


@pytest.mark.parametrize("database", DATABASES)
def test_a_category_of_amounts_is_matched_by_value(database):
    frame = pl.DataFrame({"tier": ["$5", "$9.50", "$1,200"] * 20})
    result = fit(frame, k=3, kind="tier=category")
    found = DATABASES[database](frame, sortal.sql(result, TABLE, dialect=database))
    assert list(found["segment"]) == result.rows["segment"].to_list()


def test_names_are_those_that_the_warehouses_allow():
    result = fit({"age": AMOUNTS, "Spend (€)": AMOUNTS[::-1]}, k=2)

    def named(pattern, **options):
        return set(re.findall(pattern, sortal.sql(result, "x", **options)))

    assert named(r't\."(.*?)"', dialect="snowflake") == {"AGE", "Spend (€)"}
    assert named(r't\."(.*?)"', dialect="snowflake", column="age=age") == {"age", "Spend (€)"}
    assert named("`(.*?)`", dialect="bigquery") == {"age", "Spend ___"}


def test_a_wide_mixture_fits_in_a_query_of_bigquery_and_a_wider_is_refused():
    def query(width):
        rows = np.random.default_rng(0).normal(size=(600, width))
        rows += 30 * np.eye(width)[np.arange(600) % 8]
        result = fit(
            {f"x{at}": own for at, own in enumerate(rows.T)}, "gmm", k=8, covariance="full"
        )
        return sortal.sql(result, "x", dialect="bigquery")

    assert len(query(40)) < 1_024_000
    with pytest.raises(sortal.InputError, match="1,024,000"):
        query(64)
