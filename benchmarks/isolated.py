"""Runs a job in a fresh process, so that its peak memory is its own. Linux and macOS only."""

import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor


def measure(prepare, *arguments):
    """`prepare(*arguments)` gives the job, off the clock. The peak is the whole process's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, prepare, arguments).result()


def _measure(prepare, arguments):
    warnings.simplefilter("ignore")
    job = prepare(*arguments)
    started = time.perf_counter()
    job()
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": seconds, "peak GB": peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)}
