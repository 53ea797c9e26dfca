"""Times `fit` on a GLMM that is compiled already, beside the textbook form of the same model.

    python benchmarks/fit_glmm.py [TABLE.csv]

A table has the columns heading (radians), cue and animal. Without one, a study is simulated.
Times run from formulas to inference data, and are medians over the seeds.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import unwrap_stan as us

FORMULAS = ("heading ~ cue + (1 + cue | animal)", "kappa ~ cue + (1 | animal)")
FORMS = {"default": {}, "textbook": {"collapse": False, "parameterization": "non_centred"}}


def simulated_study() -> pd.DataFrame:
    animal, cue, _ = np.indices((40, 2, 25)).reshape(3, -1)
    values = {
        "b_mu[Intercept]": 2.8,
        "b_mu[cue]": 0.8,
        "sd_mu_animal[Intercept]": 0.5,
        "sd_mu_animal[cue]": 0.3,
        "b_kappa[Intercept]": 4,
        "b_kappa[cue]": 2,
        "sd_kappa_animal[Intercept]": 1,
    }
    return us.Model(*FORMULAS, data={"animal": animal, "cue": cue}).simulate(values, seed=1)


def measure(table: pd.DataFrame, form: str, seed: int) -> dict[str, object]:
    started = time.perf_counter()
    fit = us.Model(*FORMULAS, data=table, **FORMS[form]).fit(seed=seed, progress=False)
    seconds = time.perf_counter() - started
    ess = us.summary(fit).ess_bulk.min()
    return {"form": form, "seconds": seconds, "least bulk ESS": ess, "ESS/s": ess / seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--textbook-seeds", type=int, default=1, help="it is slow")
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.table) if arguments.table else simulated_study()
    warnings.simplefilter("ignore", us.UnwrapWarning)

    # Compiling and importing stay off the clock.
    for options in FORMS.values():
        us.Model(*FORMULAS, data=table, **options).fit(draws=10, warmup=10, chains=1)
    seeds = {"default": arguments.seeds, "textbook": arguments.textbook_seeds}
    runs = [measure(table, form, seed) for form in FORMS for seed in range(seeds[form])]
    medians = pd.DataFrame(runs).groupby("form").median()
    print(medians.assign(ratio=medians["ESS/s"] / medians["ESS/s"].min()).round(2))


if __name__ == "__main__":
    main()
