"""Baskets give the same rules, and the same suggestions, however they are laid out."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import sortal

NAMES = ["ale", "bread", "cheese", "dates", "eggs", "figs", "tonic water"]
_HELD = np.random.default_rng(0).random((150, len(NAMES))) < 0.3
_HELD[:, 0] |= _HELD[:, 6]
BASKETS = [
    [name for name, held in zip(NAMES, row, strict=True) if held] for row in _HELD if row.any()
]
NUMBERED = list(enumerate(BASKETS, 1000))
SLOTS = [f"Item {at + 1}" for at in range(len(NAMES))]
LINES = [(number, item) for number, basket in NUMBERED for item in basket]


def padded(filler=""):
    return [basket + [filler] * (len(NAMES) - len(basket)) for basket in BASKETS]


def matrix(held, empty):
    rows = [[n, *(held(n, name) if name in b else empty for name in NAMES)] for n, b in NUMBERED]
    return [["invoice", *NAMES], *rows]


def listed(write, name="items"):
    return [["order_id", name], *([number, write(basket)] for number, basket in NUMBERED)]


LAYOUTS = {
    "padded": padded(),
    "titled": [["Baskets", " March 2024"], *BASKETS],
    "titled and padded": [["Shop report"], [], *padded()],
    "numbered lines": [["id", "items"], *([number, *basket] for number, basket in NUMBERED)],
    "titled and footed": [["Corner shop till"], [], *BASKETS, [], ["Source: the till"]],
    "quoted whole": [[",".join(basket)] for basket in BASKETS],
    "pandas' numbers": [["", *range(7)], *([at, *row] for at, row in enumerate(padded()))],
    "slots of zeros": [SLOTS, *padded(0)],
    "web shop": [
        ["Name", "Email", "Lineitem name"],
        *((f"#{n}", f"{n // 3}@b.c", i) for n, i in LINES),
    ],
    "slots": [SLOTS, *padded()],
    "ragged slots": [SLOTS, *BASKETS],
    "slots of NONE": [SLOTS, *padded("NONE")],
    "counted slots": [["Item(s)", *SLOTS], *([len(basket), *basket] for basket in BASKETS)],
    "other slots": [[f"V{at}" for at in range(1, 8)], *padded()],
    "long": [["InvoiceNo", "Qty", "Description"], *((n, 1, item) for n, item in LINES)],
    "long in German": [["Artikel", "Bestellnummer"], *sorted((item, n) for n, item in LINES)],
    "long, no header": LINES,
    "long with NONE": [["Transaction", "Item"], *LINES, (1000, "NONE"), (5, "NONE")],
    "member and day": [
        ["Member_number", "Date", "itemDescription"],
        *((n // 3, f"2024-01-0{n % 3 + 1}", item) for n, item in LINES),
    ],
    "printed once": [
        ["Invoice No", "Product"],
        *(("" if at else f"INV-{n}", item) for n, b in NUMBERED for at, item in enumerate(b)),
    ],
    "commas": listed(", ".join),
    "bars": listed("|".join, "bought"),
    "Python lists": listed(str),
    "JSON lists": listed(json.dumps),
    "quantities": matrix(lambda number, _: number % 4 + 1, 0),
    "quantities and blanks": matrix(lambda number, _: number % 4 + 1, ""),
    "ones and blanks": matrix(lambda *_: 1, ""),
    "crosses": matrix(lambda number, _: "xX"[number % 2], ""),
    "own names": matrix(lambda _, name: name, ""),
}


def written(rows, path):
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return path


def check(data, tmp_path):
    result, expected = (sortal.rules(each, min_support=0.05) for each in (data, BASKETS))
    assert (result.summary["n_rows"], result.summary["n_items"]) == (len(BASKETS), len(NAMES))
    assert sorted(result.rows.rows()) == sorted(expected.rows.rows())
    found, wanted = result.apply(data).rows, expected.apply(BASKETS).rows
    assert (
        sorted(found["confidence"].drop_nulls())[-50:]
        == sorted(wanted["confidence"].drop_nulls())[-50:]
    )


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_needs_no_options(layout, ending, tmp_path):
    check(written(LAYOUTS[layout], tmp_path / f"baskets.{ending}"), tmp_path)


def test_a_frame_of_ragged_lists_is_baskets(tmp_path):
    check(pd.DataFrame(padded(None)), tmp_path)


@pytest.mark.parametrize(
    "text", [json.dumps(BASKETS), "\n".join(map(json.dumps, BASKETS))], ids=["array", "lines"]
)
def test_json_arrays_are_baskets(text, tmp_path):
    (path := tmp_path / "baskets.json").write_text(text)
    check(path, tmp_path)


@pytest.mark.parametrize("layout", ["commas", "crosses", "member and day"])
def test_a_saved_model_knows_its_layout(layout, tmp_path):
    result = sortal.rules(written(LAYOUTS[layout], tmp_path / "all.csv"))
    model = sortal.load(result.save(tmp_path / "out") / "model.sortal")
    cart = {
        "commas": {"items": ["tonic water"]},
        "crosses": {name: ["x" if name == "tonic water" else None] for name in NAMES},
        "member and day": {
            "Member_number": [1],
            "Date": ["2024-02-01"],
            "itemDescription": ["tonic water"],
        },
    }
    assert model.apply(cart[layout]).rows["suggestions"].to_list() == ["ale"]


@pytest.mark.parametrize("joint", ", ")
def test_a_list_of_codes_is_not_one_number(joint, tmp_path):
    rows = listed(lambda basket: joint.join(str(101 + NAMES.index(item)) for item in basket))
    result = sortal.rules(path := written(rows, tmp_path / "codes.csv"))
    assert result.rows.select("if", "then").rows() == [("107", "101")]
    assert result.apply(path).rows["items_2"].to_list() == [row[1] for row in rows[1:]]


def test_lines_whose_basket_is_not_known_are_counted_in_a_note():
    frame = pd.DataFrame([*LINES, (None, "kale"), (None, "kale")], columns=["order", "product"])
    summary = sortal.rules(frame).summary
    assert summary["n_items"] == len(NAMES)
    assert "Lines with no order were left out: 2." in summary["notes"]


def test_two_columns_that_could_be_the_item_stop_the_run():
    frame = pd.DataFrame([(n, i, i.upper()) for n, i in LINES], columns=["order", "a", "b"])
    with pytest.raises(sortal.InputError, match="item="):
        sortal.rules(frame)


@pytest.mark.parametrize(
    "columns",
    [
        {
            "Item 1": ["agree", "neutral", "disagree"],
            "Item 2": ["agree", "neutral", "disagree"],
            "Item 3": ["agree", "neutral", "disagree"],
        },
        {"town": ["Bath, UK", "York, UK", "Lyon, France"], "plan": ["basic", "pro"]},
        {"visits": [0, 1, 2, 3], "calls": [0, 1, 2, 3], "age": [20, 30, 40]},
        {"region": list("abcdefghijkl"), "product": NAMES},
    ],
)
def test_a_table_of_other_things_keeps_its_cells_as_items(columns, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(values, 60) for name, values in columns.items()})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    result = sortal.rules(path, min_support=0.02)
    assert result.summary["n_rows"] == 60
    assert result.rows["then"].str.contains("=").all()


def test_a_long_table_is_found_though_its_first_lines_are_of_one_item(monkeypatch, tmp_path):
    monkeypatch.setattr("sortal.jobs.common.baskets.PROBED_ROWS", 30)
    check(written(LAYOUTS["long in German"], tmp_path / "lines.csv"), tmp_path)
