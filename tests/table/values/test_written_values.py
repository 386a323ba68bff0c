"""Numbers and dates as people write them, and the labels that only look like them."""

from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sortal.table.io.open import open_input
from sortal.table.schema.infer import assess
from sortal.table.values import dates, epochs, numbers
from sortal.table.values.read_options import ParseLocale, ReadOptions
from sortal.table.values.units import Notation

quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)


@pytest.fixture
def opened(tmp_path):
    def opened(name, cells, **options):
        frame = pl.DataFrame({"who": [f"c{n}" for n in range(len(cells))], name: cells})
        frame.write_csv(path := tmp_path / "table.csv")
        return open_input(path, ReadOptions(header=True, **options))

    return opened


def cells_of(source):
    return source.table.collect()[:, 1].to_list()


@pytest.mark.parametrize(
    ("name", "cells", "values", "unit"),
    [
        ("a", ["1.5", "..", ":", "…", "(X)", "k.A."], [1.5, *[None] * 5], ""),
        ("a", ["1.5 p", "2.5 b", "3.5*", "4"], [1.5, 2.5, 3.5, 4], ""),
        ("a", ["€1.2M", "€850K", "-€2bn", "€0"], [1_200_000, 850_000, -2 * 10**9, 0], "€"),
        ("a", ["$1.1m", "($3 million)", "$2B"], [1_100_000, -3_000_000, 2 * 10**9], "$"),
        ("a", ["1,2 Mio. €", "850 Tsd. €", "12,- €"], [1_200_000, 850_000, 12], "€"),
        ("a", ["2.3k", "1.5m", "980", "3万"], [2300, 1_500_000, 980, 30_000], ""),
        ("a", ["₹45 Lakh", "₹1.2 Cr"], [4_500_000, 12_000_000], "₹"),
        ("a", ["-US$5", "US$6/month"], [-5, 6], "US$"),
        ("a", ["10,000+", "1,000,000+", "1M+", "0"], [10_000, 10**6, 10**6, 0], ""),
        ("a", ["159lbs", "170 lb."], [159, 170], "lb"),
        ("a", ["84 m2", "120,5 m²", "60 qm"], [84, 120.5, 60], "sq m"),
        ("a", ["1.8m", "1.65 m"], [1.8, 1.65], "m"),
        ("total_distance", ["800m", "400m", "1.5km"], [800, 400, 1500], "m"),
        ("a", ["1.2 kg", "850 g", "2kg"], [1.2, 0.85, 2], "kg"),
        ("a", ["5'11\"", "6'0", "5 ft 2 in"], [71, 72, 62], "in"),
        ("a", ["3 rooms", "1 room", "12 rooms"], [3, 1, 12], "rooms"),
        ("a", ["12.00 DR", "1,300.50 Cr", "Dr 4.00"], [-12, 1300.5, -4], ""),
        ("a", ["12.00", "30.50 CR"], [12, -30.5], ""),
        ("a", ["12,00 S", "30,50 H"], [-12, 30.5], ""),
        ("a", ["5:03", "41:40", "1:02:03"], [303, 2500, 3723], "s"),
        ("call_duration", ["00:05:03", "00:12:00"], [303, 720], "s"),
        ("hours_worked", ["7:30", "8:15"], [450, 495], "min"),
        ("a", ["1h 30m", "45m", "2h", "PT1H5M"], [90, 45, 120, 65], "min"),
        ("a", ["1h30", "2h05", "2h"], [90, 125, 120], "min"),
        ("a", ["2 years 3 months", "1yrs 11mon", "1 year"], [27, 23, 12], "months"),
        ("a", ["11 st 4 lb", "9st 13"], [158, 139], "lb"),
        ("a", ["7 lb 4 oz", "8lbs 0oz"], [116, 128], "oz"),
        ("a", ["0 days 00:05:03", "1 day, 2:00:00"], [303, 93_600], "s"),
    ],
)
def test_amounts_are_read_with_their_units(opened, name, cells, values, unit):
    source = opened(name, cells)
    assert (cells_of(source), source.read_report.units.get(name, "")) == (values, unit)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("icd_code", ["250.10", "401.90", "272.40"] * 9, "category"),
        ("diagnosis", ["250.00", "401.9", "250.01"] * 9, "category"),
        ("gl_account", ["1000.10", "1000.20", "2000.10"] * 9, "category"),
        ("a", ["008.45", "038.9", "250.1"] * 9, "category"),
        ("a", ["1.1", "1.10", "1.2"] * 9, "category"),
        ("customer_id", ["1001.10", "1001.1", "1002.20"], "identifier"),
        ("sort_code", ["20-11-14", "30-12-22", "23-01-09"] * 9, "category"),
        ("a", ["2,10", "1,3", "4"] * 9, "category"),
        ("a", ["1,3", "3,4", "2", "2,5"] * 9, "category"),
        ("a", ["1,2,5", "4,7,9", *["1,3", "2"] * 20], "choices"),
        ("a", ["0", "1", "2", "3+"] * 9, "category"),
        ("a", ["4K", "8K"] * 9, "category"),
        ("a", ["1980s", "1990s"] * 9, "category"),
        ("a", ["4G", "5G"] * 9, "category"),
        ("a", ["1st", "2nd", "3rd"] * 9, "category"),
        ("a", ["32B", "34B", "36C", "34D"] * 9, "category"),
        ("a", ["DR001", "CR002"] * 9, "category"),
        ("a", [f"{day} Jan" for day in range(1, 20)] * 3, "category"),
        ("a", ["5 kg", "3 km"] * 9, "category"),
        ("a", ["12345678901234567.89", "0.10", "5.25"], "number"),
        ("a", ["0012.50", "0130.00", "0007.25"], "number"),
    ],
)
def test_what_a_number_or_date_would_spoil_comes_back_as_written(opened, name, cells, kind):
    source = opened(name, cells)
    column = assess(source, {}).columns[1].column
    assert (cells_of(source), column.kind) == (cells, kind)
    if column.is_category:
        assert len(set(column.values(source.table.collect()))) == len(set(cells))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a", ["1,5", "2,5", "3,5", "4", "5"]),
        ("a", ["1,65", "1,72", "1,8"]),
        ("a", ["1,3", "2,7", "3,3"]),
        ("a", ["12.50", "3.25", "7"]),
        ("price", ["12.50", "12.5", "3.25"]),
        ("days_since_date", ["45000", "45001"]),
        ("sales_to_date", ["45000", "45001"]),
        ("birth_year", ["1950", "1990"]),
        ("birth_weight", ["9500", "12000"]),
        ("response_time", ["1700000000", "1800000000"]),
        ("jobs_created", ["45000", "45001"]),
        ("last_salary", ["45000", "45001"]),
        ("sales", ["202312", "202401"]),
        ("births", ["45000", "45001"]),
        ("income", ["45000", "45001"]),
    ],
)
def test_plain_amounts_stay_numbers(opened, name, cells):
    assert cells_of(opened(name, cells)) == [float(cell.replace(",", ".")) for cell in cells]


def years_from_now(*offsets):
    return [date.today().year + offset for offset in offsets]


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("birth_date", years_from_now(-72, -65, -42, -36, -78)),
        ("Geburtsdatum", years_from_now(-98, -80, -60, -40, -25)),
        ("dob", years_from_now(-60, -30, -2)),
        ("due_date", years_from_now(-2, 10, 30, 45)),
        ("maturity", years_from_now(44, 48)),
        ("a", years_from_now(-65, -55, -30, -3)),
        ("a", years_from_now(-1, 0, 3)),
    ],
)
def test_two_digit_years_keep_their_column_together(opened, name, years):
    cells = [f"15/03/{year % 100:02}" for year in years]
    assert cells_of(opened(name, cells)) == [date(year, 3, 15) for year in years]


@pytest.mark.parametrize(("last_years", "year"), [(None, 2055), ((("a", 1999),), 1955)])
def test_a_model_keeps_the_century_that_it_was_fitted_with(opened, last_years, year):
    learnt = ParseLocale(last_years=last_years)
    assert cells_of(opened("a", ["15/03/55"], learnt=learnt, expected=("a",)))[0].year == year


@pytest.mark.parametrize(
    ("name", "cells", "options", "first"),
    [
        ("order_date", [45292, 45300, 0], {}, date(2024, 1, 1)),
        ("Datum", ["45292.75", "45300.5", "NA"], {}, datetime(2024, 1, 1, 18)),
        ("a", [45292, 45300], {"kinds": {"a": "date"}}, date(2024, 1, 1)),
        ("created", [1704067230, 1704167230], {}, datetime(2024, 1, 1, 0, 0, 30)),
        ("event_time", [1704067230500, 1704167230000], {}, datetime(2024, 1, 1, 0, 0, 30, 500_000)),
        ("ts", [1704067230 * 10**9, 1704167230 * 10**9], {}, datetime(2024, 1, 1, 0, 0, 30)),
        ("birth_date", [-315619200, 631152000], {}, date(1960, 1, 1)),
        ("a", ["5. März 2024", "1er août 2024", "5 de enero de 2024"], {}, date(2024, 3, 5)),
        ("a", ["2024年3月5日"], {}, date(2024, 3, 5)),
        ("Last Visit", [45292, 45300], {}, date(2024, 1, 1)),
        ("period", [202312, 202401], {}, date(2023, 12, 1)),
        ("a", ["Jan-10", "Oct-98"], {}, date(2010, 1, 1)),
        ("a", ["dez/25", "fev/24"], {}, date(2025, 12, 1)),
        ("a", ["2024年3月"], {}, date(2024, 3, 1)),
        ("a", ["Mar 20", "Mar 21", "Apr 12"], {}, "Mar 20"),
        ("a", ["Gen-10", "Gen-11"], {}, "Gen-10"),
        ("a", [200101, 200102], {}, 200101),
        ("a", ["Mar-01", "Jul-15", "Dec-31"], {}, "Mar-01"),
        ("a", ["17/10/2025 à 12h26"], {}, datetime(2025, 10, 17, 12, 26)),
        ("a", ["Mar 5, 2024 at 8:20 PM PST"], {}, datetime(2024, 3, 6, 4, 20, tzinfo=UTC)),
        ("a", ["2024/03/05 3:10:00 AM GMT+2"], {}, datetime(2024, 3, 5, 1, 10, tzinfo=UTC)),
        ("a", ["Tue Mar  5 08:20:00 UTC 2024"], {}, datetime(2024, 3, 5, 8, 20, tzinfo=UTC)),
        ("a", ["2024-03-05 08:20:00 IST"], {}, datetime(2024, 3, 5, 8, 20)),
        ("a", ["Tue Mar  5 08:20:00 CST 2024"], {}, datetime(2024, 3, 5, 8, 20)),
        ("a", ["2025-W01", "2020W53"], {}, date(2024, 12, 30)),
        ("a", ["2024-W05-3"], {}, date(2024, 1, 31)),
        ("start_time", ["09:30", "23:59"], {}, time(9, 30)),
    ],
)
def test_dates_are_read_from_counts_and_other_languages(opened, name, cells, options, first):
    assert cells_of(opened(name, cells, **options))[0] == first


def test_new_rows_are_converted_to_a_models_unit(opened):
    source = opened("a", ["500 g", "250 g"], kinds={"a": "number"}, units={"a": "kg"})
    assert cells_of(source) == [0.5, 0.25]


def test_a_models_category_is_not_turned_into_numbers(opened):
    cells = ["36 months", "60 months"]
    assert cells_of(opened("term", cells, kinds={"term": "category"})) == cells


@quick
@given(
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=20),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    form=st.sampled_from(["{}", "€{}", "{} USD", "{}lbs", "{} m2", "{}+", "${}k", "{} Mio. €"]),
    minus=st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_a_written_amount_reads_back(cents, marks, form, minus):
    def written(value):
        text = form.format(f"{abs(value) / 100:,.2f}".translate(str.maketrans(",.", marks)))
        return minus.format(text) if value < 0 else text

    power = 3 if "k" in form else 6 if "Mio" in form else 0
    found = numbers.parse(pl.Series(map(written, cents)), marks[1], whole=False, keep_unread=False)
    assert found.to_list() == [float(f"{value}e{power - 2}") for value in cents]


@quick
@given(
    seconds=st.lists(st.integers(0, 10**6), min_size=1, max_size=20),
    form=st.sampled_from(["{}:{:02}:{:02}", "{}h {}m {}s", "PT{}H{}M{}S", "{} hr {} min {} sec"]),
)
def test_a_written_duration_reads_back(seconds, form):
    cells = pl.Series([form.format(n // 3600, n // 60 % 60, n % 60) for n in seconds])
    assert numbers.either_way(cells, Notation(has_clocks=True)).to_list() == seconds


@quick
@given(
    days=st.lists(st.dates(date(1931, 1, 1), date(2030, 12, 31)), min_size=1, max_size=20),
    form=st.sampled_from(["%d/%m/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d"]),
)
def test_a_written_date_reads_back(days, form):
    cells = pl.Series([day.strftime(form) for day in days])
    found = dates.parse(cells, "day-first", dates.gather_evidence(cells), 2030, None)
    assert found.to_list() == days


@quick
@given(day=st.dates(date(1971, 1, 1), date(2099, 1, 1)), kind=st.sampled_from(list(epochs.EPOCHS)))
def test_a_counted_date_reads_back(day, kind):
    count = epochs.count_for(day, kind) + epochs.EPOCHS[kind].per_day
    assert epochs.moments(kind, pl.Series([count])).item().date() == day + timedelta(1)


@pytest.mark.parametrize("late", ["1.10", "008.45"])
@pytest.mark.parametrize("name", ["section", "icd_code"])
def test_a_code_with_zeros_stays_as_written_however_late_it_comes(opened, name, late):
    cells = ["1.1", "1.2", "2.15"] * 1500
    cells[2000] = late
    assert cells_of(opened(name, cells)) == cells


def test_measurements_in_two_formats_are_numbers(opened):
    cells = [f"{n / 10:.2f}" for n in range(300)] + [f"{n / 10}" for n in range(250, 600)]
    assert assess(opened("a", cells), {}).columns[1].column.kind == "number"


def test_a_last_login_in_unix_time_is_a_date(opened):
    assert cells_of(opened("lastLogin", [1_704_067_200_000])) == [date(2024, 1, 1)]


@pytest.mark.parametrize("form", ["{}/50", "{} ± 2", "{} (3%)", "{} out of 50"])
def test_a_column_of_two_figures_is_named_as_unread(opened, form):
    [warning] = assess(opened("a", [form.format(n) for n in range(20, 50)]), {}).warnings
    assert warning.startswith("a looks numeric")
