"""Seeded rounds of a simulation, spread over the cores by the code that `power` uses."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from unwrap_stan.fitting.many import run_jobs


def run_rounds(one_round, count):
    jobs = [partial(one_round, seed) for seed in range(count)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        outcomes = run_jobs(jobs, pool, progress=True)
    assert {seed: o for seed, o in enumerate(outcomes) if isinstance(o, BaseException)} == {}
    return outcomes
