"""Times the results of a large fit against the fit itself, and measures their memory.

    python benchmarks/results_at_scale.py [--rows 100000] [--animals 200]

Each result is computed in a fresh process from the saved fit, so its peak memory is that of the
whole process, libraries and fit included. Imports and compiling stay off the clock. The exit
status is 1 if a target is missed. It runs on Linux and macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from fit_glmm import FORMULAS

import unwrap_stan as us

RESULTS = {
    "conditions": lambda fit: us.conditions(fit, "cue"),
    "contrast": lambda fit: us.contrast(fit, "cue"),
    "plot.check": lambda fit: us.plot.check(fit, by="cue"),
    "loo": lambda fit: us.loo(fit),
    "loo by animal": lambda fit: us.loo(fit, by="animal"),
}
MOST_GB = 2


def large_study(rows: int, animals: int) -> pd.DataFrame:
    """No two headings are equal, which is the slowest case for `loo`."""
    rng, animal, cue = np.random.default_rng(1), np.arange(rows) // 2 % animals, np.arange(rows) % 2
    intercept, turn, tightness = rng.normal([2.8, 0.8, 4], [0.5, 0.3, 1], (animals, 3))[animal].T
    heading = rng.vonmises(intercept + turn * cue, np.logaddexp(0, tightness + 2 * cue))
    return pd.DataFrame({"heading": heading, "cue": cue, "animal": animal})


def measure(name: str, path: Path) -> dict[str, float]:
    warnings.simplefilter("ignore", us.UnwrapWarning)
    plt.switch_backend("agg")
    fit = az.from_netcdf(path)
    fit.posterior.load()
    started = time.perf_counter()
    RESULTS[name](fit)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": seconds, "peak GB": peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--animals", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=RESULTS, default=list(RESULTS))
    arguments = parser.parse_args()
    table = large_study(arguments.rows, arguments.animals)
    us.Model(*FORMULAS, data=table).compile()

    started = time.perf_counter()
    fit = us.Model(*FORMULAS, data=table).fit(seed=1, progress=False)
    fit_seconds = time.perf_counter() - started
    print(f"The fit: {len(table):,} rows, 4,000 draws, {fit_seconds:.1f} s")

    processes = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as folder, processes:
        fit.to_netcdf(path := Path(folder) / "fit.nc")
        measured = {name: processes.apply(measure, (name, path)) for name in arguments.only}
    report = pd.DataFrame(measured).T
    report["ratio to fit"] = report["seconds"] / fit_seconds
    is_loo = report.index.str.startswith("loo")
    report["target"] = np.where(is_loo, f"under {MOST_GB} GB", "ratio under 1")
    report["met"] = np.where(is_loo, report["peak GB"] < MOST_GB, report["ratio to fit"] < 1)
    print(report.round(2))

    try:
        us.predict(fit, table.loc[np.resize(table.index, 2_000_000)])
    except us.UnwrapError as refusal:
        print(f"predict on 2,000,000 rows: {refusal}")
    sys.exit(0 if report["met"].all() else 1)


if __name__ == "__main__":
    main()
