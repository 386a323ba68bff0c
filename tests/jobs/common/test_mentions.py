import pytest

import sortal
from sortal.cluster import AutoCluster
from sortal.jobs.common.mentions import as_flag, respelt, spelling


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("--min-size is too large.", "min_size= is too large."),
        ("Give -k or --choose-k, not both.", "Give k= or choose_k=, not both."),
        ("--value needs --before: it", "value= needs before=: it"),
        ("Add --force, or --no-header.", "Add force=True, or header=False."),
        ("With --dates day-first or so", "With dates='day-first' or so"),
        ("--min-support 0.02 would fit.", "min_support=0.02 would fit."),
        ("Add --per 'Customer No'.", "Add per='Customer No'."),
        ("Add --per customer_id.", "Add per='customer_id'."),
        ("Add --kind age=number.", "Add kind={'age': 'number'}."),
        ("Run `sortal pick --audit 100`.", "Run `pick(audit=100)`."),
    ],
)
def test_python_reads_arguments_where_the_command_reads_flags(written, in_python):
    assert respelt(written) == in_python
    with spelling(as_flag):
        assert respelt(written) == written


@pytest.mark.parametrize(
    "text", ["got '--top 3'.", "no arm “a --top b”", "in a--top.csv", "--top.csv is", "--nothing"]
)
def test_what_only_looks_like_a_flag_is_left_alone(text):
    assert respelt(text) == text


def test_a_users_names_are_left_alone(customers):
    with pytest.raises(sortal.InputError, match=r"old --top 3\.csv"):
        sortal.segment("old --top 3.csv")
    assert respelt("a --top b is in --use.", own=["a --top b"]) == "a --top b is in use=."
    table = customers.select("visits", "spend", "plan").rename({"spend": "spend --top 3"})
    summary = sortal.outliers(table, use="visits,plan").summary
    assert summary["columns"][1]["name"] == "spend --top 3"
    assert summary["columns"][1]["reason"] == "not named in use="


def test_an_estimator_names_its_own_parameters():
    with pytest.raises(ValueError, match=r"^n_clusters must be"):
        AutoCluster(n_clusters=0).fit([[1.0], [2.0], [3.0]])
