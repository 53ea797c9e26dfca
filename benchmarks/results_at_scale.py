"""Times each function of a fit against the fit itself, and measures its memory.

    python benchmarks/results_at_scale.py [--rows 100000] [--animals 40] [--model glmm]

Each result is computed in a fresh process from the saved fit, so its peak memory is that of the
whole process, libraries and fit included. Imports and compiling stay off the clock.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import arviz as az
import cases
import matplotlib.pyplot as plt
import scipy.stats  # noqa: F401 (some results import it)
from isolated import measure

import unwrap_stan as us

# The formulas, the table, and the predictor to ask about.
MODELS = {
    "glmm": (cases.GLMM, cases.cues, "cue"),
    "group_slopes": (cases.GROUP_SLOPES, cases.slope, "x"),
}
RESULTS = {
    "summary": lambda fit, x: us.summary(fit, effects=True),
    "diagnose": lambda fit, x: us.diagnose(fit),
    "conditions": us.conditions,
    "contrast": us.contrast,
    "oriented": us.oriented,
    "probability": lambda fit, x: us.probability(fit, 2, 3, of="heading"),
    "predict, 1,000 rows": lambda fit, x: us.predict(fit, {x: [0, 1] * 500}, groups="new"),
    "posterior_predictive, 100 draws": lambda fit, x: us.posterior_predictive(fit, thin=40),
    "log_likelihood, 100 draws": lambda fit, x: us.log_likelihood(fit, thin=40),
    "loo": lambda fit, x: us.loo(fit),
    "loo by animal": lambda fit, x: us.loo(fit, by="animal"),
    "plot.headings": lambda fit, x: us.plot.headings(fit),
    "plot.posterior": lambda fit, x: us.plot.posterior(fit),
    "plot.trace": lambda fit, x: us.plot.trace(fit),
    "plot.effects": us.plot.effects,
    "plot.groups": lambda fit, x: us.plot.groups(fit),
    "plot.check": lambda fit, x: us.plot.check(fit, by="cue" if x == "cue" else None),
}


def prepare(name, path, predictor):
    plt.switch_backend("agg")
    fit = az.from_netcdf(path)
    fit.posterior.load()
    return lambda: RESULTS[name](fit, predictor)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--animals", type=int, default=40)
    parser.add_argument("--model", choices=MODELS, default="glmm")
    parser.add_argument("--only", nargs="+", choices=RESULTS, default=list(RESULTS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", us.UnwrapWarning)
    formulas, make, predictor = MODELS[arguments.model]
    table = make(arguments.rows, arguments.animals)
    us.Model(*formulas, data=table).compile()

    started = time.perf_counter()
    fit = us.Model(*formulas, data=table).fit(seed=1, progress=False)
    fit_seconds = time.perf_counter() - started
    print(f"The fit: {len(table):,} rows, 4,000 draws, {fit_seconds:.1f} s")

    with tempfile.TemporaryDirectory() as folder:
        fit.to_netcdf(path := Path(folder) / "fit.nc")
        for name in arguments.only:
            seconds, peak = measure(prepare, name, path, predictor).values()
            share = seconds / fit_seconds
            print(f"{name:32}{seconds:7.2f} s{share:7.2f} of the fit{peak:6.2f} GB", flush=True)


if __name__ == "__main__":
    main()
