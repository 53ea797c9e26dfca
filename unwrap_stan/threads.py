"""Sharing NumPy's work among the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain, islice
from typing import Any

import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which the controller must find.
from threadpoolctl import OpenBLASController, ThreadpoolController

# Each thread holds working arrays of its own, so they are few.
THREADS = min(os.process_cpu_count() or 1, 4)


class _OneBlasThread:
    """Our matrices are small. OpenBLAS's threads take longer to wake than to work, and then spin on
    the cores that the chains need.

    Its limit is the whole process's, so it stays until the last of any overlapping users leaves.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @cached_property
    def _pools(self) -> ThreadpoolController:
        openblas = ThreadpoolController().select(internal_api="openblas")
        return openblas.select(threading_layer="pthreads")

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._pools.limit(limits=1)
                # Otherwise only this thread could lift the limit.
                OpenBLASController.clear_controlling_thread()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


one_blas_thread = _OneBlasThread()


def in_threads[Result](work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """As `map`. NumPy frees the interpreter while it works, so the threads share the cores."""
    jobs = zip(*arguments, strict=False)
    if len(first := list(islice(jobs, 2))) < 2:
        return [work(*job) for job in first]
    with one_blas_thread, ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(lambda job: work(*job), chain(first, jobs), buffersize=4 * THREADS))
