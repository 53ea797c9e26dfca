"""Times this package beside Bambi with nutpie, and beside the Stan programs that brms writes.

    UNWRAP_STAN_DATA=FOLDER BAMBI_PYTHON=PYTHON python benchmarks/against_peers.py [--cases ...]

PYTHON is an interpreter that has bambi and nutpie, and brms needs Rscript with jsonlite. The
measure is the least bulk ESS of the population parameters, per second of wall time from formulas
to draws.

Every compile cache starts empty. "first" is the time of a fit of 10 draws, which fills the cache:
a cold fit takes about that much longer than a warm one. "gap" is the greatest distance of a
slope's posterior mean from the first tool's, in posterior SDs.
"""

import argparse
import os
import re
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from cases import CASES
from peers import TOOLS

import unwrap_stan as us
from unwrap_stan.results.inference_data import convergence

# A tool that is quick enough runs again with more seeds, and its medians are reported.
MOST_SEEDS, PATIENCE = 5, 8


def stacked(variables):
    arrays = map(np.asarray, variables)
    return np.concatenate([x.reshape(*x.shape[:2], -1) for x in arrays], axis=2)


def timed(run, *arguments):
    started = time.perf_counter()
    return run(*arguments), time.perf_counter() - started


def measure(run):
    first, runs = timed(run, 0, 1, 10)[1], []
    while len(runs) < MOST_SEEDS and sum(own["seconds"] for own in runs) < PATIENCE:
        draws, seconds = timed(run, len(runs) + 1, 4, 1000)
        health = convergence(stacked(draws.values()))
        ess, r_hat = health["ess_bulk"].min(), health["r_hat"].max()
        speeds = {"ESS/s": ess / seconds, "tail ESS/s": health["ess_tail"].min() / seconds}
        runs.append({"seconds": seconds, "ESS": ess, **speeds, "R-hat": r_hat})
    medians = pd.DataFrame(runs).median().to_dict()
    return {"first": first, "seeds": len(runs)} | medians, stacked([draws["mu"], draws["kappa"]])


def compare(case, tool, references):
    formulas, read = CASES[case]
    table = read().assign(heading=lambda table: us.circular.wrap(table.heading))
    table = table[[c for c in table if c in re.findall(r"\w+", " ".join(formulas))]]
    try:
        found, slopes = measure(TOOLS[tool](formulas, table))
    except us.StanError as error:
        print(case, tool, error, flush=True)
        return {"case": case, "tool": tool}
    reference = references.setdefault(case, slopes)
    gaps = us.circular.wrap(slopes.mean((0, 1)) - reference.mean((0, 1))) / reference.std((0, 1))
    found["gap"] = np.abs(gaps).max()
    print(case, tool, {name: round(float(x), 2) for name, x in found.items()}, flush=True)
    return {"case": case, "tool": tool} | found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--keep-caches", action="store_true", help="use the usual ones")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as cache:
        if not arguments.keep_caches:
            os.environ["UNWRAP_STAN_CACHE"] = os.environ["NUMBA_CACHE_DIR"] = cache
            os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
        references = {}
        # The tools take turns, so that a slow spell of the machine is less likely to hit just one.
        runs = [compare(c, tool, references) for c in arguments.cases for tool in arguments.tools]
    speed = pd.DataFrame(runs).pivot(index="case", columns="tool", values="ESS/s")
    peers = speed.drop(columns="unwrap-stan", errors="ignore").max(axis=1)
    print(speed.assign(ratio=speed.get("unwrap-stan", np.nan) / peers).round(1))


if __name__ == "__main__":
    main()
