from collections import Counter

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import sortal

A, B, C = (0, 0), (14, 0), (0, 14)


def groups(*parts, seed=1):
    """Each part is a middle and a size. `part` is the oracle, and is kept out of the fit."""
    rng = np.random.default_rng(seed)
    points = np.vstack([rng.normal(middle, 1, (size, 2)) for middle, size in parts])
    ids = [f"CU{number:06}X" for number in range(len(points))]
    part = np.repeat(np.arange(len(parts)), [size for _, size in parts])
    return pl.DataFrame({"id": ids, "x": points[:, 0], "y": points[:, 1], "part": part})


def ids_by_part(result):
    return [each["segment"].mode()[0] for each in result.rows.partition_by("part")]


def changes(result):
    return {each["id"]: each["change"] for each in result.summary["segments"]}


@pytest.fixture(scope="module")
def first():
    return sortal.segment(groups((A, 500), (B, 300), (C, 200), seed=0), ignore="part")


@pytest.fixture(scope="module")
def old(first):
    return sortal.edit(first, rename={1: "Ants", 2: "Bees", 3: "Cats"})


def test_numbers_and_names_stay_when_the_sizes_turn_round(old):
    result = sortal.segment(groups((A, 60), (B, 300), (C, 640)), like=old)
    assert ids_by_part(result) == [1, 2, 3]
    assert [each["name"] for each in result.summary["segments"]] == ["Ants", "Bees", "Cats"]
    assert changes(result) == {1: ["shrank"], 2: [], 3: ["grew"]}


def test_a_column_that_was_kept_out_stays_out(old):
    fresh = groups((A, 500), (B, 300), (C, 200))
    for use, used in ((None, ["x", "y"]), ("x,y,part", ["x", "y", "part"])):
        columns = sortal.segment(fresh, like=old, use=use).summary["columns"]
        assert [each["name"] for each in columns if each["used"]] == used


def test_a_segment_that_moved_keeps_its_number(old):
    result = sortal.segment(groups((A, 500), ((14, -2), 300), (C, 200)), like=old)
    assert changes(result) == {1: [], 2: ["moved"], 3: []}


def test_a_new_segment_never_takes_the_number_of_one_that_vanished(old):
    without = sortal.segment(groups((A, 500), (B, 300)), like=old)
    assert [each["name"] for each in without.summary["vanished"]] == ["Cats"]
    assert "3 (Cats) vanished" in repr(without)
    later = sortal.segment(groups((A, 500), (B, 300), ((14, 14), 900)), like=without)
    assert ids_by_part(later) == [1, 2, 4]
    assert changes(later)[4] == ["new"]


def test_a_segment_that_parts_in_two_is_said_to_split(old):
    result = sortal.segment(groups(((-3, 0), 250), ((3, 0), 250), (B, 300), (C, 200)), like=old)
    assert sorted(ids_by_part(result)[:2]) == [1, 4]
    assert changes(result) == {1: ["split"], 2: [], 3: [], 4: ["split"]}
    assert result.summary["segments"][3]["split_from"] == 1


def test_growth_is_judged_on_all_the_parts_of_a_split(old):
    result = sortal.segment(groups((A, 300), (B, 200), ((-3, 14), 250), ((3, 14), 250)), like=old)
    assert changes(result)[3] == ["grew", "split"]
    assert "3 split into 3 and 4, which together grew from 20% to 50%" in " ".join(
        repr(result).split()
    )


def test_a_built_in_name_stays_until_it_is_untrue():
    def spenders(*middles, seed=1):
        return groups(*(((x, 0), 100) for x in middles), seed=seed).select(spend=pl.col("x") + 9)

    first = sortal.segment(spenders(0, 14, 28, seed=0), k=3, method="kmeans")
    names = dict(first.rows["segment", "segment_name"].rows())
    top = first.rows["segment"][-1]
    assert "highest" in names[top].lower()
    same = sortal.segment(spenders(0, 14, 28), like=first)
    assert dict(same.rows["segment", "segment_name"].rows()) == names
    outdone = sortal.segment(spenders(0, 14, 28, 42), k=4, like=same)
    [entry] = (own for own in outdone.summary["segments"] if own["id"] == top)
    assert (entry["change"][-1], entry["name_before"]) == ("renamed", names[top])
    assert set(outdone.rows.filter(segment_name=names[top])["spend"] > 45) == {True}
    chosen = sortal.edit(first, rename={top: "Keen"})
    assert "Keen" in sortal.segment(spenders(0, 14, 28, 42), k=4, like=chosen).rows["segment_name"]


def test_members_outweigh_nearness(first, old):
    """The ants have walked off, and strangers stand where they stood."""
    fresh = groups(((-9, -9), 500), (B, 300), (C, 200), (A, 200))
    assert ids_by_part(sortal.segment(fresh, like=old)) == [4, 2, 3, 1]
    assert ids_by_part(sortal.segment(fresh, like=old, before=first)) == [1, 2, 3, 4]


def test_a_remembered_use_still_requires_its_columns():
    def table(seed):
        noise = np.random.default_rng(seed).random(600)
        return groups((A, 300), ((14, 14), 300), seed=seed).select("x", "y", shoe=noise)

    refit = sortal.segment(table(1), k=2, like=sortal.segment(table(0), use="x,y,shoe"))
    assert all(column["used"] for column in refit.summary["columns"])


def test_what_was_merged_stays_merged_through_refits(old, tmp_path):
    model = sortal.edit(old, merge="2,3").save(tmp_path)
    for seed in (1, 2):
        model = sortal.segment(groups((A, 500), (B, 300), (C, 200), seed=seed), like=model)
        assert ids_by_part(model) == [1, 2, 2]
        assert changes(model) == {1: [], 2: []}


@pytest.mark.parametrize(
    ("parts", "options"),
    [
        ([(A, 1500)], {}),
        ([(A, 900), (B, 600)], {"k": 4}),
        ([(A, 900), (B, 600)], {"k": 4, "method": "kmeans"}),
    ],
)
def test_slices_of_a_population_keep_their_rows(parts, options):
    def stretched(seed):
        return groups(*parts, seed=seed).select("x", y=pl.col("y") + 2 * pl.col("x"))

    earlier, fresh = sortal.segment(stretched(0), **options), stretched(1)
    result = sortal.segment(fresh, like=earlier)
    assert result.summary["vanished"] == []
    assert (result.rows["segment"] == earlier.apply(fresh).rows["segment"]).mean() > 0.85


def test_before_counts_and_draws_who_moved_where(first, old, tmp_path):
    fresh = groups((A, 400), (B, 300), (C, 400)).slice(50)
    first.rows.write_csv(tmp_path / "before.csv")
    result = sortal.segment(fresh, like=old, before=tmp_path / "before.csv", output=tmp_path / "o")
    then, now = (dict(each.rows["id", "segment"].rows()) for each in (first, result))
    counted = {(e["from"], e["to"]): e["rows"] for e in result.summary["moves"]["counts"]}
    assert counted == Counter((then.get(id), now.get(id)) for id in then | now)
    report = (tmp_path / "o" / "report.html").read_text("utf-8")
    assert "Who moved where" in report
    assert result.rows["segment_before"].to_list() == [then.get(id) for id in now]
    assert "Since the earlier model: 1 shrank; 3 grew." in report


def test_a_table_of_text_alone_is_refitted_and_reported(tmp_path):
    rng = np.random.default_rng(0)
    topics = ["parcel late courier van lost box", "refund invoice card bank twice fee"]
    notes = [" ".join(rng.choice(topics[row % 2].split(), 14)) for row in range(400)]
    earlier = sortal.segment({"note": notes[:200]}, k=2)
    result = sortal.segment({"note": notes[200:]}, k=2, like=earlier, output=tmp_path)
    assert result.rows["segment"].equals(earlier.rows["segment"])
    example = result.summary["segments"][0]["typical_member"]["note"]
    assert example.startswith("mentions “")
    assert example.removeprefix("mentions ") in (tmp_path / "report.html").read_text("utf-8")


def test_mistakes_are_named(first, old):
    fresh = groups((A, 100), (B, 100))
    with pytest.raises(sortal.InputError, match="needs like="):
        sortal.segment(fresh, before=first)
    with pytest.raises(sortal.InputError, match="an identifier"):
        sortal.segment(fresh.drop("id"), like=old, before=first)
    with pytest.raises(sortal.InputError, match="needs y"):
        sortal.segment(fresh.drop("y"), like=old)
    with pytest.raises(sortal.InputError, match="the model decides per="):
        sortal.segment(fresh, like=old, per="id")


def test_the_method_and_its_settings_are_remembered(tmp_path):
    parts = (A, 250), (B, 150), (C, 100)
    asked = {"method": "average", "k": 2, "metric": "manhattan", "ignore": "part"}
    earlier = sortal.segment(groups(*parts, seed=0), **asked).save(tmp_path)

    def refit(like=earlier, **options):
        result = sortal.segment(groups(*parts), like=like, **options)
        return result.summary["method"], result.summary["k"]

    assert refit() == refit(sortal.segment(groups(*parts), like=earlier)) == ("average", 2)
    assert refit(k=4) == ("average", 4)
    assert refit(choose_k="silhouette") == ("average", 3)
    assert refit(method="auto") == ("mixture", 3)


@pytest.mark.parametrize("method", ["auto", "ward"])
def test_weights_are_remembered(method):
    def table(seed):
        noise = np.random.default_rng(seed).random(600)
        return groups((A, 300), (B, 300), seed=seed).select("x", "y", shoe=noise)

    earlier = sortal.segment(table(0), k=2, method=method, weight={"shoe": 100})
    segments = sortal.segment(table(1), k=2, like=earlier).summary["segments"]
    assert [each["id"] for each in segments] == [1, 2]
    assert all(each["rule"].startswith('"shoe"') for each in segments)


def test_carried_on_centres_keep_their_gaps():
    earlier = sortal.segment(groups((A, 600), (B, 400), seed=0).select("x"), k=3, method="kmeans")
    result = sortal.segment(groups((A, 600), (B, 400)).select("x"), like=earlier)
    assert "left to settle" in " ".join(result.summary["evidence"])
    assert sorted(map(len, result.summary["natural_groups"])) == [1, 2]


def test_an_ignored_column_stays_out_of_a_refit_and_of_an_edit(customers):
    earlier = sortal.segment(customers, k=3, ignore="plan")
    for again in (
        sortal.segment(customers, like=earlier),
        sortal.edit(earlier, customers, merge="2,3"),
    ):
        assert "gold" not in str(again.summary)
    assert "gold" in str(sortal.segment(customers, like=earlier, use="plan,spend").summary)


@pytest.fixture(scope="module")
def zoned():
    frame = groups((A, 150), (B, 100))
    return frame.with_columns(
        zone=pl.col("part") * 3 + pl.int_range(pl.len()) % 3,
        bought=pl.int_range(pl.len()) % 7,
        spend=pl.col("x").abs(),
        town=pl.col("part").replace_strict({0: "Омск", 1: "Тверь"}),
    )


def test_a_refit_remembers_the_options_through_a_saved_model(zoned, tmp_path):
    asked = {"kind": "zone=category", "outcome": "bought", "value": "spend", "truth": "part"}
    asked |= {"use": "x,zone,town", "keep": "id", "seed": 3, "format": "parquet"}
    (path := tmp_path / "rows.csv").write_bytes(zoned.write_csv().encode("cp1251"))
    result = sortal.segment(path, method="kmeans", k=2, encoding="cp1251", **asked)
    first = result.summary
    for month in "ab":  # and the refit's model remembers them in turn
        result = sortal.segment(path, like=result.save(tmp_path / month))
        assert (result.format, result.rows.columns[:2]) == ("parquet", ["id", "segment"])
        assert dict(result.model.fitted.asked)["seed"] == 3
        for key in ("outcomes", "value", "truth"):
            assert result.summary[key] == first[key]
        assert [(own["kind"], own["used"]) for own in result.summary["columns"]] == [
            (own["kind"], own["used"]) for own in first["columns"]
        ]
        assert "Тверь" in str(result.summary["segments"])


def test_a_remembered_option_yields_to_a_new_one_and_to_a_missing_column(zoned):
    old = sortal.segment(
        zoned, method="kmeans", k=2, outcome="bought,part", value="spend", kind="part=category"
    )
    summary = sortal.segment(zoned.drop("part"), like=old, value="y", use="x,bought").summary
    assert (summary["outcomes"], summary["value"]) == ([], "y")
    assert any("not in these rows: part" in note for note in summary["notes"])
    assert sortal.segment(zoned, like=old, ignore="spend").summary["value"] is None


def test_a_refit_takes_the_same_sheet_where_there_is_one(zoned, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        zoned.write_excel(book, "all")
        zoned.gather_every(2).write_excel(book, "some")
    old = sortal.segment(path, method="kmeans", k=2, sheet="some")
    zoned.write_excel(tmp_path / "other.xlsx")
    assert sortal.segment(path, like=old).summary["n_rows"] == 125
    assert sortal.segment(tmp_path / "other.xlsx", like=old).summary["n_rows"] == 250
