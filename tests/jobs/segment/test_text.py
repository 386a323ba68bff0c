import json

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import sortal
from sortal.vectors import sentences

TOPICS = [
    ["parcel", "courier", "late", "tracking", "delivery", "missing", "van", "depot"],
    ["refund", "invoice", "charged", "twice", "money", "bank", "fee", "price"],
    ["password", "login", "locked", "reset", "screen", "app", "crash", "error"],
]
FILLERS = ["please", "my", "the", "is", "help", "today", "again", "why"]
KINDS = np.arange(300) % 3


@pytest.fixture(autouse=True)
def without_the_extra(monkeypatch):
    monkeypatch.setattr(sentences, "is_installed", lambda: False)
    monkeypatch.setattr("sortal.vectors.cbow.PREDICTIONS", 200_000)


@pytest.fixture(scope="module")
def tickets():
    rng = np.random.default_rng(0)
    words = ([*rng.choice(TOPICS[kind], 4, False), *rng.choice(FILLERS, 4)] for kind in KINDS)
    return pl.DataFrame({"message": [" ".join(rng.permutation(each)) for each in words]})


def test_a_lone_score_beside_the_texts_only_describes_their_segments(tickets):
    result = sortal.segment(tickets.with_columns(score=np.arange(300) % 5), k=3)
    assert adjusted_rand_score(KINDS, result.rows["segment"]) > 0.95
    assert [row["part"] for row in result.summary["profile"]] == ["described"]


def test_texts_are_segmented_by_topic_and_named_by_its_words(tickets, tmp_path):
    result = sortal.segment(tickets, k=3)
    labels = result.rows["segment"].to_numpy()
    assert adjusted_rand_score(KINDS, labels) > 0.95
    for each in result.summary["segments"]:
        member = labels == each["id"]
        topic = TOPICS[np.bincount(KINDS[member]).argmax()]
        assert any(word in each["name"].lower() for word in topic)
        holds = duckdb.sql(f"SELECT {each['rule']} FROM tickets").pl().to_series().to_numpy()
        assert member[holds].mean() == pytest.approx(each["rule_precision"], abs=1e-3)
    model = sortal.load(result.save(tmp_path / "out") / "model.sortal")
    new = model.apply({"message": ["The COURIER lost my parcel", None, "zzz"]}).rows["segment"]
    assert new[0] == labels[0]
    assert new.null_count() == 0


def test_the_number_of_topics_is_found(tickets):
    assert sortal.segment(tickets).summary["k"] == 3


def test_text_beside_other_columns_is_used_only_if_named(tickets):
    table = tickets.with_columns(
        minutes=np.random.default_rng(0).normal(size=300), visits=np.arange(300) % 7
    )
    for use, used in ((None, False), ("message,minutes", True)):
        result = sortal.segment(table, k=3, use=use)
        assert result.summary["columns"][0]["used"] is used
        assert (adjusted_rand_score(KINDS, result.rows["segment"]) > 0.1) is used


def test_a_text_in_unknown_words_is_the_oddest(tickets):
    odd = pl.DataFrame({"message": ["buy cheap watches and win big prizes now"]})
    rows = sortal.outliers(pl.concat([tickets, odd])).rows
    assert rows["outlier_score"].arg_max() == 300
    assert rows["outlier_reason"][300] == "message has 8 words, 8 of them in hardly any other row"


def test_beside_other_columns_a_reason_names_the_one_that_is_odd(tickets):
    table = tickets.with_columns(minutes=np.random.default_rng(0).normal(30, 3, size=300).round(1))
    new = {"message": ["parcel refund crash", tickets["message"][0]], "minutes": [30.0, 300.0]}
    short, slow = sortal.outliers(table, use="message,minutes").apply(new).rows["outlier_reason"]
    assert short.startswith("message has 3 words") and slow.startswith("minutes 300;")


def test_a_few_picked_texts_teach_the_topics(tickets):
    picked = sortal.pick(tickets, n=9).summary["picked"]
    labels = ["abc"[kind] if row in picked else None for row, kind in enumerate(KINDS)]
    rows = sortal.learn(tickets.with_columns(topic=pl.Series(labels)), target="topic").rows
    assert (rows["predicted"].to_numpy() == np.array(list("abc"))[KINDS]).mean() > 0.95


def test_words_of_one_topic_are_neighbours_and_addresses_are_left_out(tickets):
    signed = tickets.select(pl.col("message") + " jo@example.com")
    summary = sortal.embed(signed, method="self", dims=8).summary
    nearest = {each["token"]: each["nearest"] for each in summary["neighbours"]}
    assert all(set(nearest[topic[0]]) <= set(topic) for topic in TOPICS)
    assert "example" not in json.dumps(summary)


def test_a_principal_axis_of_text_is_told_by_the_words_at_its_ends(tickets):
    result = sortal.embed(tickets, dims=1)
    high, low = result.summary["dimensions"][0]["meaning"].split(";")
    for said, row in (
        (high, result.rows["dim_1"].arg_max()),
        (low, result.rows["dim_1"].arg_min()),
    ):
        assert any(word in said for word in TOPICS[KINDS[row]])
        assert not any(f"“{word}”" in said for word in FILLERS)


def test_a_named_model_needs_the_extra(tickets):
    with pytest.raises(sortal.InputError, match="text extra: pip install"):
        sortal.segment(tickets, text_model="ours/absent")


def test_a_model_of_text_is_edited_with_its_data(tickets):
    found = sortal.segment(tickets, k=3)
    edited = sortal.edit(found, tickets, merge="2,3", rename="1=First")
    assert edited.rows["segment"].equals(found.rows["segment"].replace(3, 2))
    assert edited.summary["segments"][1]["sentence"].startswith("They often mention")


def test_groups_of_texts_are_judged_and_named(tickets):
    summary = sortal.evaluate(tickets.with_columns(topic=KINDS), groups="topic").summary
    assert summary["verdict"] == "natural"
    for each in summary["segments"]:
        assert any(word in each["name"].lower() for word in TOPICS[int(each["id"])])
