import numpy as np
import pytest

import sortal
from sortal.errors import InputError
from sortal.table.io.open import open_input
from sortal.table.schema.infer import assess
from sortal.table.schema.kinds import MAX_LEVELS
from sortal.table.schema.roles import assign_roles
from sortal.table.values.read_options import ReadOptions

ROWS = range(200)
AGES = np.random.default_rng(0).integers(18, 80, len(ROWS)).tolist()


def assessed(columns, **told):
    return list(assess(open_input(columns, ReadOptions(kinds=told)), told).columns)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("age", AGES, "number"),
        ("age", [*map(str, AGES), "about 40"], "number"),
        ("a", [1000 + n for n in ROWS], "identifier"),
        ("a", [f"user{n}@example.com" for n in ROWS], "identifier"),
        ("a", [f"(555) 010-{n:04}" for n in ROWS], "identifier"),
        ("surname", ["Ng", "Li"] * 100, "identifier"),
        ("zip", [10_000 + 37 * age for age in AGES], "category"),
        ("a", [f"parcel {n} came late and was damp" for n in ROWS], "text"),
        ("a", [f"2024-01-{n % 28 + 1:02}" for n in ROWS], "date"),
        ("a", ["EU", "eu "] * 100, "constant"),
        ("a", [7] * 200, "constant"),
    ],
)
def test_a_column_gets_its_kind_and_a_reason(name, cells, kind):
    [found] = assessed({name: cells})
    assert found.column.kind == kind
    assert found.reason


@pytest.mark.parametrize(
    "cells",
    [["Lyon", " lyon", "LYON\0", "São Paulo", "Sa\u0303o  Paulo"], ["Yes", "y", "TRUE", "no", "0"]],
)
def test_spellings_of_one_level_are_one_level(cells):
    [found] = assessed({"a": cells * 10})
    assert sorted(len(level.spellings) for level in found.column.levels) == [2, 3]


@pytest.mark.parametrize("stand_in", [-200, 999, -1])
def test_a_stand_in_for_missing_counts_as_blank(stand_in):
    [found] = assessed({"age": AGES + [stand_in] * 50})
    assert (found.column.stand_ins, found.blank_share) == ((stand_in,), 0.2)


def test_thousands_of_levels_are_capped():
    [found] = assessed({"a": [f"town {n}" for n in range(3000)] * 3 + ["Lyon"] * 900})
    assert found.column.kind == "category"
    assert len(found.column.levels) <= MAX_LEVELS


def test_the_kind_option_overrules_a_guess_and_suggests_the_nearest_name():
    assert assessed({"age": AGES}, age="category")[0].column.kind == "category"
    with pytest.raises(InputError, match="Did you mean 'age'"):
        assessed({"age": AGES}, agee="category")


def test_a_protected_trait_is_described_but_used_only_when_named():
    columns = assessed({"age": AGES, "Religion": ["a", "b"] * 100})
    role = assign_roles(columns)["Religion"]
    assert role.described
    assert not role.used
    assert assign_roles(columns, use="age,religion")["Religion"].used


def test_a_table_with_nothing_usable_says_why():
    with pytest.raises(InputError, match=r"No column can be used \(a: one value only"):
        assign_roles(assessed({"a": [7, 7, 7]}))


def test_version_1_10_is_not_1_1():
    table = {"app_version": ["1.1"] * 30 + ["1.10"] * 20}
    assert sortal.segment(table, 2).rows["segment"].to_list() == [1] * 30 + [2] * 20


SCALE = [1, 2, 3, 4, 5] * 20


@pytest.mark.parametrize(
    ("name", "cells", "stand_ins"),
    [
        ("q1", [*SCALE, 98, 99, 99], {98, 99}),
        ("q1", [*SCALE, 98, 98], {98}),
        ("q1", [1, 2] * 20 + [77, 88, 99], {77, 88, 99}),
        ("q1", SCALE + [-9, -8] * 3, {-9, -8}),
        ("age", [*AGES, 998, 999], {998, 999}),
        ("age", AGES + [98, 99] * 3, set()),
        ("q1", [-2, -1, 0, 1, 2] * 20, set()),
        ("price", [20, 35, 50, 80, 999] * 20, set()),
        ("plan", [19, 29, 49, 79, 999] * 20, set()),
        ("price", [20, 35, 50, 80, 999_999] * 20, {999_999}),
    ],
)
def test_codes_for_missing_are_told_from_values(name, cells, stand_ins):
    assert set(assessed({name: cells})[0].column.stand_ins) == stand_ins


@pytest.mark.parametrize(
    ("name", "others", "is_level"),
    [
        ("a", ["EMEA", "APAC"], True),
        ("a", ["Europe", "Asia"], True),
        ("country", ["DE", "ZA"], True),
        ("region", ["North", "South"], False),
        ("a", ["M", "F"], False),
    ],
)
def test_na_is_a_level_only_among_places(name, others, is_level):
    [found] = assessed({name: [*others, "NA"] * 9})
    assert ("NA" in [level.label for level in found.column.levels]) == is_level


@pytest.mark.parametrize(
    ("name", "low", "high", "kind"),
    [
        ("a", 2 * 10**8, 7 * 10**8, "number"),
        ("turnover", 10**8, 10**9, "number"),
        ("a", 10**8, 10**9, "identifier"),
        ("revenue", 5 * 10**9, 51 * 10**8, "number"),
        ("a", 71 * 10**8, 72 * 10**8, "identifier"),
        ("a", 4 * 10**15, 6 * 10**15, "identifier"),
    ],
)
def test_being_large_and_distinct_does_not_make_an_identifier(name, low, high, kind):
    cells = np.random.default_rng(0).integers(low, high, 200).tolist()
    assert assessed({name: cells})[0].column.kind == kind


def test_a_column_that_looks_numeric_and_was_not_read_is_named():
    table = {
        "size": [f"{n}-{n + 5} kg" for n in ROWS],
        "band": ["18-24", "25-34"] * 100,
        "zip": [f"{n:05}" for n in ROWS],
    }
    [warning] = assess(open_input(table, ReadOptions()), {}).warnings
    assert warning.startswith("size looks numeric")


KEYS = np.random.default_rng(0).integers(3 * 10**6, 6 * 10**6, len(ROWS)).tolist()
NAMES = ["Oru", "Pim", "Ilse", "Tam"] * 50


@pytest.mark.parametrize(
    ("cells", "kind", "names"),
    [
        (KEYS, "identifier", "CUST_NBR, N° de client, Klantnummer, 顧客番号, Membership #, SIRET"),
        (KEYS, "identifier", "Código do cliente, Kontonummer, Card Last4, Hausnr."),
        (KEYS, "category", "Code postal, CEP, 郵便番号, What is your postcode?"),
        (KEYS, "number", "Nombre de commandes, COD amount, CD balance"),
        ([10, 20, 35, 90] * 50, "category", "BRNCH_CD, Kundengruppe, Magasin, 店舗コード, MCC"),
        ([10, 20, 35, 90] * 50, "number", "Número de compras, # of orders, Visits #, COD"),
        ([511210, 445110, 325412, 522110] * 50, "category", "a"),
        ([12_500, 19_999, 45_000, 89_990] * 50, "number", "a"),
        (NAMES, "identifier", "Nom de famille, Achternaam, Apellidos, Фамилия, lname, password"),
        (NAMES, "identifier", "What is your name?, Preferred name, Emergency contact"),
        (NAMES, "category", "Product family name, Plan name"),
        (["yes", "no"] * 100, "category", "has_password, CD Account"),
        ([f"{25 * age:09}" for age in AGES], "number", "CR_LIMIT"),
    ],
)
def test_keys_codes_and_names_are_known_under_foreign_and_short_headers(cells, kind, names):
    found = assessed(dict.fromkeys(names.split(", "), cells))
    assert [own.column.name for own in found if own.column.kind != kind] == []


def test_a_column_of_the_tables_own_given_names_is_of_people():
    table = {"Vorname": NAMES, "PT": NAMES[::-1], "a": ["Oru", "web", "shop", "app"] * 50}
    assert [own.column.kind for own in assessed(table)[1:]] == ["identifier", "category"]


@pytest.mark.parametrize(
    ("odd", "year", "is_blank"),
    [
        ("9999-12-31 23:59:59", 2024, True),
        ("0001-01-01", 1960, True),
        ("1970-01-01", 2024, True),
        ("1970-01-01", 1972, False),
        ("1911-03-04", 2024, False),
    ],
)
def test_a_systems_first_or_last_day_stands_for_no_date(odd, year, is_blank):
    [found] = assessed({"a": [f"{year}-01-{day:02}" for day in range(1, 16)] + [odd] * 5})
    assert found.blank_share == 0.25 * is_blank
    assert (np.ptp(found.extent) == 14) == is_blank
