"""The limit on BLAS's threads must not outlast the work that set it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from unwrap_stan.threads import in_threads, one_blas_thread


def limits():
    return [p["num_threads"] for p in threadpool_info() if p.get("threading_layer") == "pthreads"]


def test_the_limit_lasts_until_the_last_of_two_threads_leaves():
    before = limits()
    if max(before, default=1) == 1:
        pytest.skip("OpenBLAS has no threads to limit")
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(one_blas_thread.__enter__).result()
        second.submit(one_blas_thread.__enter__).result()
        first.submit(one_blas_thread.__exit__).result()
        during = limits()
        second.submit(one_blas_thread.__exit__).result()
        assert (set(during), limits()) == ({1}, before)


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_work_in_threads_comes_back_in_order(count):
    assert in_threads(pow, iter(range(count)), [2] * count) == [k**2 for k in range(count)]
