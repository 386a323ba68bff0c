from copy import deepcopy
from datetime import date
from itertools import permutations
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal
from sortal.jobs import shop
from sortal.jobs.common import dataset as dataset_module
from sortal.table.io import open as open_module

JOBS = {
    "segment": lambda data: sortal.segment(data, k=3, value="spend"),
    "outliers": lambda data: sortal.outliers(data, method="forest", ignore="plan", seed=1),
    "rules": sortal.rules,
    "embed": sortal.embed,
    "pick": lambda data: sortal.pick(data, 5),
    "learn": lambda data: sortal.learn(data, "plan", model="centroid"),
    "evaluate": lambda data: sortal.evaluate(data, "plan"),
    "trial": lambda data: sortal.trial(data, "plan", plan="offer,none", outcome="spend"),
}


@pytest.fixture(scope="module")
def file(customers, tmp_path_factory):
    """The infinite value is noted only when the columns are assessed."""
    spend = customers["spend"].clone().scatter(3, np.inf)
    path = tmp_path_factory.mktemp("dataset") / "shop.csv"
    customers.with_columns(spend).write_csv(path)
    return path


def spied(monkeypatch, module, name):
    monkeypatch.setattr(module, name, spy := Mock(wraps=getattr(module, name)))
    return spy


def assert_same(result, expected):
    assert result.summary == expected.summary
    assert_frame_equal(result.rows, expected.rows)
    assert result.inputs == expected.inputs


def test_jobs_on_one_dataset_give_the_answers_they_give_alone_in_either_order(file, segmented):
    jobs = [*JOBS.values(), segmented.apply, lambda data: sortal.edit(segmented, data, merge="1,2")]
    runs = [(job, job(file)) for job in jobs]
    for order in (runs, runs[::-1]):
        dataset = sortal.open_dataset(file)
        for job, alone in order:
            assert_same(job(dataset), alone)


def test_a_dataset_is_read_assessed_and_sampled_once(file, monkeypatch):
    spies = [spied(monkeypatch, dataset_module, name) for name in ("assess", "draw")]
    spies.append(spied(monkeypatch, open_module, "read_files"))
    dataset = sortal.open_dataset(file)
    sortal.segment(dataset, k=3)
    sortal.embed(dataset)
    sortal.outliers(dataset, method="forest")
    assert [spy.call_count for spy in spies] == [1, 1, 1]


def test_a_roll_up_leaves_the_log_as_it_was():
    orders = shop.orders(200, 0)
    jobs = (
        lambda data: sortal.segment(data, k=2, method="kmeans", per="customer_id"),
        lambda data: sortal.segment(data, k=2, method="kmeans"),
    )
    for order in permutations((job, job(orders)) for job in jobs):
        dataset = sortal.open_dataset(orders)
        report = deepcopy(dataset.read_report)
        for job, alone in order:
            assert_same(job(dataset), alone)
        assert dataset.read_report == report


def test_merged_labels_are_not_left_in_the_dataset(file):
    dataset = sortal.open_dataset(file)
    sheet = sortal.pick(dataset, 12, target="kind").rows.with_columns(kind=pl.col("plan"))
    learnt = sortal.learn(dataset, "kind", labels=sortal.open_dataset(sheet), model="centroid")
    assert learnt.summary["n_labelled"] == 12
    assert "kind" not in dataset.table.schema


def test_baskets_can_be_opened_once_too(tmp_path):
    (path := tmp_path / "baskets.txt").write_text("tea,milk\ntea,milk\nmilk\njam\n")
    dataset = sortal.open_dataset(path, baskets=True)
    found = sortal.rules(dataset, min_support=0.5)
    assert_same(found, sortal.rules(path, min_support=0.5, header=False))
    assert_same(found.apply(dataset), found.apply(path))


def test_options_for_reading_belong_to_the_opening():
    table = {"day": ["01/02/2024", "03/02/2024", "05/03/2024"], "spend": [1, 2, 9]}
    dataset = sortal.open_dataset(table, dates="day-first")
    assert dataset.table.collect()["day"][0] == date(2024, 2, 1)
    assert sortal.embed(dataset).rows["day"].to_list() == table["day"]
    with pytest.raises(sortal.InputError, match="open_dataset"):
        sortal.embed(dataset, dates="month-first")
