import numpy as np
import pytest

import sortal
from sortal.explain.formatting import in_runs
from sortal.jobs import shop

GROUP = np.arange(300) % 2


def described(**columns):
    return sortal.evaluate({"group": GROUP, **columns}, "group")


@pytest.mark.parametrize(("scale", "shown"), [(1, {"20%", "80%"}), (100, {"20", "80"})])
def test_a_column_of_shares_is_shown_in_per_cent_only_if_it_holds_fractions(scale, shown):
    shares = np.repeat(np.linspace(0.1, 0.3, 150), 2) + 0.6 * GROUP
    summary = described(discount_share=scale * shares).summary
    assert {own["highlights"][0]["shown"] for own in summary["segments"]} == shown
    assert all(("%" in own["rule_words"]) == (scale == 1) for own in summary["segments"])


def test_a_name_passes_over_unknown_and_spells_out_a_comparison():
    summary = described(
        source=np.where(GROUP, "unknown", "shop"), income=np.where(GROUP, ">50K", "<=50K")
    ).summary
    assert "Income over 50K" in [own["name"] for own in summary["segments"]]


def test_a_dictionary_can_word_a_logs_shares():
    legend = {"coupon yes share": "Coupon use"}
    result = sortal.segment(shop.orders(100, 0), 2, per="customer_id", dictionary=legend)
    assert "Coupon use" in [row["label"] for row in result.summary["profile"]]


def test_the_terminal_gives_a_share_of_the_value_once(segmented):
    richest = max(segmented.summary["segments"], key=lambda own: own["value_share"])
    [paragraph] = (own for own in repr(segmented).split("\n\n") if own[0] == str(richest["id"]))
    assert " ".join(paragraph.split()).count(f"{richest['value_share']:.0%} of") == 1


def test_vectors_alone_are_described_by_their_most_central_rows():
    vectors = np.random.default_rng(0).normal(size=(300, 64)) + 5 * (GROUP[:, None] - 0.5)
    vectors[10] = vectors[GROUP == 0].mean(axis=0)
    result = described(embedding=vectors)
    assert 11 in [own["central_rows"][0] for own in result.summary["segments"]]
    assert "Profiles, side by side" not in result._repr_html_()


def test_a_long_list_of_segments_is_given_in_runs():
    assert in_runs([1, 2, 3, 5, 6, 7, 8, 10]) == "1, 2, 3, 5–8 and 10"
    assert in_runs(["gold", "plus"]) == "gold and plus"
