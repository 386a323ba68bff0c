import time

import numpy as np
import polars as pl
import pytest

from sortal.table.encoding.text import Tokens, quotable_words
from sortal.table.schema.kinds import guess_kind
from sortal.table.values.columns import Column, Level
from sortal.table.values.people import personal_levels, without_people
from sortal.table.values.sharing import Gate


def category(name, labels):
    return Column(name, "category", levels=tuple(Level(label, (label,)) for label in labels))


def test_a_level_in_fewer_than_five_rows_is_matched_but_not_held():
    labels = ["web", "Zürich fair.", "shop", "007", "250.10", "250.1"]
    column = category("source", labels)
    gated = Gate().column(column, [90, 4, 5, 1, 2, 3])
    assert [level.label for level in gated.levels if not level.is_withheld] == ["web", "shop"]
    assert "rich" not in repr(gated)
    cells = pl.DataFrame({"source": [*labels, " ZÜRICH  fair", "7.0", "new", "n/a", None]})
    assert gated.values(cells).tolist() == column.values(cells).tolist()
    assert Gate(is_open=True).column(column, [1] * 6) == column


@pytest.mark.parametrize(
    "label",
    [
        "jo@example.com",
        "+44 7700 900123",
        "(202) 555-0100",
        "020 7946 0958",
        "06 12 34 56 78",
        "call her on 555-0100",
        "12 Elm Road",
        "Hauptstraße 5",
        "3 rue des Lilas",
        "DE89 3704 0044 0532 0130 00",
        "seen by Dr. Quorn",
        "linkedin.com/in/quorn",
        "Sarah Quorn",
    ],
)
def test_a_contact_detail_among_other_levels_is_personal(label):
    assert personal_levels("referral", ["web", "shop", label]) == [False, False, True]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("account_manager", ["Quorn", "Vexley"]),
        ("Kundenberaterin", ["quorn, ilse", "v. vexley"]),
        ("referred_by", ["Ilse van Quorn", "T. Vexley"]),
        ("x", ["Smith, John", "García, Maria", "Quorn, Ilse"]),
        ("x", ["Anna", "Peter", "Ilse"]),
        ("RM", ["PATEL", "NGUYEN", "QUORN"]),
        ("referred by", ["Anna", "Oru", "Ilse"]),
        ("Owner Alias", ["iquorn", "tvexley"]),
        ("Who", ["Oru", "Ilse", "Tam", "Pim", "Ngozi", "Dafydd", "Tariq", "Xiomara"]),
        ("account", ["Quorn Labs Ltd", "Vexley, Inc.", "Bandle GmbH"]),
        ("Créé par", ["Quorn", "Vexley"]),
        ("x", ["Ilse Quorn", "Tam Vexley", "Oru Bandle", "Pim O'Tarn"]),
    ],
)
def test_a_column_of_people_is_known_by_its_name_or_its_values(name, labels):
    assert all(personal_levels(name, labels))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("payment", ["Credit Card", "Bank Transfer", "Mailed Check", "Electronic Check"]),
        ("city", ["New York", "San Jose", "Los Angeles", "San Diego"]),
        ("supplier", ["Quorn Labs Ltd", "Vexley, Inc."]),
        ("brand", ["Michael Kors", "Hugo Boss"]),
        ("owner", ["First Owner", "Second Owner"]),
        ("customer", ["Loyal Customer", "disloyal Customer"]),
        ("manager", ["Unassigned", "None"]),
        ("income", ["500-1000", "10000-20000", "100 000 - 200 000"]),
        ("month", ["2024-01-05", "01.02.2024", "May", "June"]),
        ("Street", ["Pave", "Grvl"]),
        ("phone", ["iPhone 15", "Android"]),
        ("user_agent", ["Firefox", "Edge"]),
        ("drive", ["4 wheel drive", "2 wheel drive"]),
    ],
)
def test_ordinary_levels_are_not_personal(name, labels):
    assert not any(personal_levels(name, labels))


@pytest.mark.parametrize(
    ("name", "first", "kind"),
    [
        ("Telefon", 4915138636, "identifier"),
        ("card", 4 * 10**15, "identifier"),
        ("card", 40, "number"),
    ],
)
def test_a_persons_number_is_an_identifier_though_it_repeats(name, first, kind):
    assert guess_kind(pl.Series(name, first + np.arange(90) // 3 * 7), False)[0] == kind


@pytest.mark.parametrize(
    ("text", "quotable"),
    [
        ("Hello I am Ilse Quorn of 12 Elm Road, card lost", "hello of card lost"),
        ("ask mrs quorn or Sarah at www.quorn.org", "ask or at"),
        ("Meine Rechnung ist falsch", "meine rechnung ist falsch"),
        ("Red Garden Chair", "red garden chair"),
    ],
)
def test_names_and_addresses_in_texts_are_not_quoted_however_common(text, quotable):
    assert set(quotable_words(np.array([text] * 5, object), Gate())) == set(quotable.split())
    assert not quotable_words(np.array([text] * 4, object), Gate())


def test_a_rare_item_keeps_its_vector_but_not_its_name(monkeypatch):
    monkeypatch.setattr("sortal.vectors.cbow.PREDICTIONS", 1_000)
    rows = pl.Series([["tea", "milk", "jo@example.com"]] * 5 + [["tea", "insulin"]] * 4)
    tokens = Tokens.of_items(rows, Gate(), 4, 0)
    assert (len(tokens.names), tokens.shown.names) == (3, ("tea", "milk"))
    known, unknown = tokens.of(pl.Series([["insulin"], ["jam"]]))
    assert known.any() and not unknown.any()


def test_long_cells_are_searched_in_linear_time():
    cells = ["x" * 50_000, "1 " * 25_000, "Ab " * 17_000 + "c", "a@" * 25_000]
    start = time.perf_counter()
    personal_levels("note", cells)
    without_people(pl.Series(cells))
    assert time.perf_counter() - start < 10
