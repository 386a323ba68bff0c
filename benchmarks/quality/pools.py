"""Run the families on cases with known groups, and note how right each proposal is."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

import sortal
from sortal.compute.runtime.parallel import using_threads
from sortal.discover.base.types import Settings
from sortal.discover.pool import propose
from sortal.discover.ranking.evidence import PoolEvidence, gather
from sortal.discover.sample import MAX_ROWS, SearchSample
from sortal.jobs.common.encoding import text_encodings
from sortal.metrics.agreement import adjusted_rand, contingency_table
from sortal.table.sampling.sample import draw


class Scored(NamedTuple):
    family: str
    suite: str
    name: str
    is_told_k: bool
    evidence: PoolEvidence
    rightness: np.ndarray  # each proposal's adjusted Rand index against the known groups


def rightness(answers, labels):
    """Return the agreement with the nearest of the right answers, leaving noise out."""
    return max(
        adjusted_rand(contingency_table(known[known >= 0], labels[known >= 0])) for known in answers
    )


def scored_pools(cases, cache, seed=0):
    """Return each case's pool with k left open and with k given. `cache` keeps them as pickles."""
    cache.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        return [
            pool for pools in workers.map(partial(_cached, cache, seed), cases) for pool in pools
        ]


def _cached(cache, seed, case):
    if not (path := cache / f"{case.suite} {case.name} {seed}.pickle").exists():
        with using_threads(1):
            path.write_bytes(pickle.dumps(list(pools_of(case, seed))))
    return [pool._replace(family=case.family) for pool in pickle.loads(path.read_bytes())]


def pools_of(case, seed):
    table, answers = case.load()
    dataset = sortal.open_dataset(table).with_roles()
    used = dataset.roles.used
    drawn = draw(dataset.table, used, used, MAX_ROWS, seed)
    vectors = text_encodings(dataset, drawn, None, [])
    if not (views := SearchSample.of(used, drawn.values, Settings(seed), vectors).views()):
        return
    answers = [known[drawn.positions[: len(views["range"])]] for known in answers]
    true_k = len(np.unique(answers[0][answers[0] >= 0]))
    usual_k = int(np.random.default_rng(len(table)).integers(2, 9))
    for k in None, true_k if true_k > 1 else usual_k:
        pool = propose(views, k)
        right = np.array([rightness(answers, proposal.labels) for proposal in pool.proposals])
        yield Scored(case.family, case.suite, case.name, bool(k), gather(pool, views), right)
