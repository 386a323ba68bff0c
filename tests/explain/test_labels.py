import pytest

from sortal.explain.formatting import in_units, span
from sortal.explain.labels import said
from sortal.jobs.export.wording import number_format
from sortal.table.values.columns import Column
from sortal.table.values.legends import Legend


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("AvgTxnAmt", "average transaction amount"),
        ("MntBooks", "spend on books"),
        ("amt_due", "amount due"),
        ("num_of_calls", "calls"),
        ("LOGIN_CNT", "logins"),
        ("NumAppVisitsWeek", "app visits per week"),
        ("PCT_LATE_PAYMENT", "late payment share"),
        ("StreamingTV", "streaming TV"),
        ("hours.per.week", "hours per week"),
        ("totalspend", "total spend"),
        ("night_minutes", "night minutes"),
        ("wing_length_mm", "wing length"),
        ("Score (0-10)", "score"),
        ("Offer2", "offer 2"),
        ("Visits / Week", "visits per week"),
        ("Sales/Marketing", "sales or marketing"),
        ("api_calls_30d", "API calls in 30 days"),
        ("SpendL12M", "spend in the last 12 months"),
        ("orders_last_1w", "orders in the last week"),
        ("visits_12m", "visits in 12 months"),
        ("calls_3m", "calls in 3 months"),
        ("wind_12m", "wind 12m"),
        ("shops_500m", "shops 500m"),
        ("hrs_watched_wk", "hours watched per week"),
        ("HbA1c", "HbA1c"),
        ("NCD_YRS", "NCD years"),
        ("IsRecurring", "is recurring"),
        ("Uses Pool?", "uses pool"),
        ("How old?", "How old?"),
        ("total_of_requests", "requests"),
        ("solarExportKwh", "solar export"),
        ("annual_kwh", "annual kWh"),
        ("Q17", "Q17"),
        ("P&L", "P&L"),
        ("ÉTÉ_MOYEN", "été moyen"),
        ("NO2(GT)", "NO2(GT)"),
        ("Größe", "größe"),
        ("ÜberZeit", "über zeit"),
        ("Доход", "доход"),
        ("आय", "आय"),
        ("वार्षिक आय", "वार्षिक आय"),
        ("年收入", "年收入"),
    ],
)
def test_a_name_is_said_as_a_person_would(name, words):
    assert said(Column(name, "number")) == words


@pytest.mark.parametrize(
    ("name", "unit", "text"),
    [
        ("Income (k$)", "", "$15,000"),
        ("wing_length_mm", "", "15 mm"),
        ("tenure_months", "", "15 months"),
        ("price", "€ a month", "€15 a month"),
        ("rate", "%", "15%"),
        ("data_gb", "", "15 GB"),
    ],
)
def test_a_unit_comes_from_the_legend_or_the_name(name, unit, text):
    assert in_units(15, Column(name, "number", legend=Legend(unit=unit))) == text


def test_a_range_says_its_unit_once():
    assert span(3, 5, Column("mass_kg", "number")) == "3–5 kg"


def test_money_has_no_lone_decimal():
    assert span(9.13, 16, Column("gift", "number", "$")) == "$9.13–$16"
    assert number_format("$", 41.9) == r"\$#,##0.00"
