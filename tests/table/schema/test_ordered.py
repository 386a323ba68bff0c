import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up_surveys import AGREEMENT

import sortal
from sortal.jobs.common.opening import dataset_for
from sortal.jobs.segment.options import SegmentOptions
from sortal.table.values.scale_words import order_of


def scores(cells, **options):
    """Return the kind of a column, and the score of each of its distinct cells."""
    table = pd.DataFrame({"answer": cells, "x": np.arange(len(cells)) / 7})
    dataset = dataset_for(table, SegmentOptions(table, **options)).with_roles()
    column = dataset.roles["answer"].column
    values = column.values(dataset.table.collect())
    return column.kind, {c: None if v != v else v for c, v in zip(cells, values, strict=True)}


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Disagree|Somewhat disagree|Neutral|Somewhat agree|Agree|Strongly agree",
        "Disagree strongly|Disagree a little|Neither agree nor disagree|Agree a little|Agree",
        "Never|Rarely|Sometimes|Often|Always",
        "★☆☆|★★☆|★★★",
        "8/10|9/10|10/10",
        "Never|Less than once a month|Monthly|2-3 times a month|Once a week|Every other day|Daily",
        "Once a year|Every three months|Once a month|Once a week|More than once a week",
        "Very dissatisfied|Dissatisfied|Neither|Satisfied|Very satisfied",
        "Not at all likely|Not very likely|Somewhat likely|Very likely|Extremely likely",
        "Extremely unlikely|Unlikely|Neutral|Likely|Extremely likely",
        "Definitely would not|Probably would not|Might or might not|Definitely would",
        "Definitely not|Probably not|Probably yes|Definitely yes",
        "Not important|Slightly important|Neutral|Important|Very important",
        "Very difficult|Difficult|Easy|Very easy",
        "Poor|Fair|Good|Very good|Excellent",
        "Stimme nicht zu|Teils/teils|Stimme eher zu|Stimme voll zu",
        "1 - Strongly disagree|2 - Disagree|3 - Neutral|4 - Agree|5 - Strongly agree",
        "I hate it!-2|-1|0|+1|I love it!+2",
        "Under 18|18–24|25-34|35 to 64|65+",
        "Less than $25,000|$25,000 - $49,999|$50k-$99k|$100,000 or more",
        "Less than 6 months|6-12 months|1-2 years|More than 2 years",
        "0|1|2|3 or more",
        "(0, 10]|(10, 20]|(20, 100]",
    ],
)
def test_the_usual_scales_are_put_in_order(scale):
    steps = scale.split("|")
    order = order_of(sorted(steps))
    assert order and (np.diff([order.grades[step] for step in steps]) > 0).all()


@pytest.mark.parametrize(
    "labels",
    [
        "North|South|Neutral",
        "1 - North|2 - South|3 - East",
        "Store 1|Store 2|Store 3",
        "Monthly|Quarterly|Yearly",
        "Month-to-month|One year|Two year",
        "1-0|2-1|0-3",
        "2023-01|2023-02|2023-03",
        "Yes|No|Maybe",
        "Active|Inactive|Not active",
        "Agree|Often|Good",
    ],
)
def test_other_labels_have_no_order(labels):
    assert order_of(labels.split("|")) is None


def test_words_are_scored_from_one_and_a_non_answer_is_blank():
    kind, found = scores([*AGREEMENT, " agree", "Don’t know", "Prefer not to say"] * 5)
    assert kind == "ordered" and list(found.values()) == [1, 2, 3, 4, 5, 4, None, None]


def test_numbered_answers_keep_their_numbers():
    cells = ["0 - Not at all likely", *map(str, range(1, 10)), "10 - Extremely likely"] * 5
    assert list(scores([*cells, "99 - Refused"])[1].values()) == [*range(11), None]


def test_a_point_that_nobody_chose_keeps_its_place():
    table = {"a": AGREEMENT * 4, "b": [AGREEMENT[at] for at in (0, 1, 3, 4)] * 5}
    dataset = dataset_for(table, SegmentOptions(table)).with_roles()
    assert dataset.roles["b"].column.values(pl.DataFrame(table))[:4].tolist() == [1, 2, 4, 5]


def test_an_order_may_be_given():
    tiers = ["Bronze", "Silver", "Gold"]
    expected = "ordered", {"Bronze": 1, "Silver": 2, "Gold": 3}
    assert scores(tiers * 9, dictionary={"answer": {"levels": tiers}}) == expected
    assert scores(pd.Categorical(tiers * 9, tiers, ordered=True)) == expected
    assert scores(pd.Categorical(tiers * 9, tiers))[0] == "category"
    assert scores([*tiers, "Tin"] * 9, dictionary={"answer": {"levels": tiers}})[0] == "category"
    with pytest.raises(sortal.InputError, match="--dictionary"):
        scores(tiers * 9, kind={"answer": "ordered"})


def test_labelled_codes_are_a_scale_without_their_non_answers():
    levels = dict(enumerate(AGREEMENT, 1)) | {6: "Don't know"}
    kind, found = scores([1, 2, 3, 4, 5, 6] * 5, dictionary={"answer": {"levels": levels}})
    assert kind == "ordered" and list(found.values()) == [1, 2, 3, 4, 5, None]


def test_a_named_kind_stands():
    assert scores(AGREEMENT * 5, kind={"answer": "category"})[0] == "category"
