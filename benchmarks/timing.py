"""Run contenders in turn, and print a row of the table."""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

SORTAL = Path(sys.executable).with_name("sortal")
ENOUGH_SECONDS = 3
MAX_RUNS = 7


def blobs(rows, columns, groups, apart, dtype=np.float64, seed=0):
    """Return groups of unit deviation, whose centres lie about `apart` from the middle."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(groups, columns)) * apart / np.sqrt(columns)
    labels = rng.integers(groups, size=rows)
    noise = rng.standard_normal((rows, columns), dtype=np.float32)
    return (centres[labels] + noise).astype(dtype), labels


def embeddings(rows, columns, groups=60, apart=1.0, noise=0.3, seed=0):
    """Return float32 rows of length 1: groups in 24 hidden dimensions, through a tanh layer."""
    rng, hidden = np.random.default_rng(seed), 24
    labels = rng.integers(groups, size=rows)
    inner = rng.normal(size=(groups, hidden))[labels] * apart + rng.normal(size=(rows, hidden))
    layer = rng.normal(size=(hidden, columns)) / np.sqrt(hidden) / 1.4
    points = np.tanh(inner @ layer).astype(np.float32)
    points += noise * rng.standard_normal((rows, columns), dtype=np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True), labels


def best_time(work, most_runs=MAX_RUNS, pause=0.2):
    """Return the shortest of several runs, and the last result."""
    times = []
    time.sleep(pause)  # the last contender's threads may still be spinning
    while len(times) < most_runs and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def agreement(ours, theirs):
    """DBSCAN falls short of 1 only by border rows, which the peer gives to any group in reach."""
    return f"adjusted Rand index {adjusted_rand_score(ours, theirs):.4f}"


def with_memory(work, judge, *results):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{judge(*results)}; {peak / 1e9:.2f} GB"


def labels(estimator, points, *arguments, **options):
    return lambda: estimator(*arguments, **options).fit_predict(points)


def race(work, ours, peers, judge):
    """`judge` takes our result and the fastest peer's, and says how they compare."""
    ours()  # compile
    own_time, own = best_time(ours)
    timed = {name: best_time(peer) for name, peer in peers.items()}
    name = min(timed, key=lambda each: timed[each][0])
    peer_time, theirs = timed[name]
    cells = work, f"{own_time:.3g} s", f"{name} {peer_time:.3g} s", f"{peer_time / own_time:.1f}×"
    print("|", " | ".join([*cells, judge(own, theirs)]), "|", flush=True)
