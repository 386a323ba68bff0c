import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from made_up import blobs

from sortal.cluster import KMeans
from sortal.compute.runtime.parallel import cut, map_blocks, started, using_threads


@pytest.mark.parametrize(("rows", "work"), [(1, 1), (1000, 10**5), (10**6, 50), (7, 10**12)])
def test_blocks_cover_each_row_once(rows, work):
    assert (
        np.concatenate([np.arange(rows)[block] for block in cut(rows, work)]) == np.arange(rows)
    ).all()


@pytest.mark.parametrize("threads", [1, 2])
def test_started_work_takes_another_thread_only_if_one_is_allowed(threads):
    with using_threads(threads):
        own, failing = started(threading.get_ident), started(lambda: 1 / 0)
    assert (own() == threading.get_ident()) == (threads == 1)
    with pytest.raises(ZeroDivisionError):
        failing()


def test_results_keep_their_order_and_maps_can_nest():
    with using_threads(4):
        found = map_blocks(lambda count: sum(map_blocks(int, range(count))), range(50))
    assert found == [count * (count - 1) // 2 for count in range(50)]


def test_a_failure_in_any_block_reaches_the_caller():
    with using_threads(3), pytest.raises(ZeroDivisionError):
        map_blocks(lambda number: 1 / (number - 30), range(60))


def spread_of_a_fit(_=None):
    return KMeans(9, random_state=0).fit(blobs(60_000, 20)).inertia_


def test_callers_on_several_threads_get_the_same_answer():
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(spread_of_a_fit, range(3))) == {spread_of_a_fit()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_the_threads_survive_a_fork():
    expected, context = spread_of_a_fit(), multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(spread_of_a_fit()), daemon=True).start()
    assert results.get(timeout=60) == expected


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names an x86 processor")
@pytest.mark.parametrize("features", ["+avx2,+fma", ""], ids=["AVX2", "128 bits, as on Arm"])
def test_the_kernels_are_right_with_narrower_vectors(features):
    check = (
        "import numpy as np; from sortal.compute.runtime import arrays, simd;"
        "from sortal.compute.distance import metric, nearest_centre as nearest;"
        "from sortal.compute.neighbors import search;"
        "assert simd.LANES == 16; x = np.random.default_rng(0).normal(size=(300, 11));"
        "d = ((x[:, None] - x) ** 2).sum(2); s = metric.Metric.fit('sqeuclidean', x).space(x);"
        "assert (nearest.nearest_centre(arrays.as_points(x), x[:9]) == d[:, :9].argmin(1)).all();"
        "assert np.allclose(search.search_in(s).kth_distance(3), np.sort(d)[:, 2])"
    )
    processor = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", check], env=os.environ | processor, check=True)
