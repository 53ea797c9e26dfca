"""Times this package beside Bambi with nutpie, and beside the Stan programs that brms writes.

    UNWRAP_STAN_DATA=FOLDER python benchmarks/peers/compare.py [--cases ...] [--tools ...]

It needs bambi and nutpie installed, and Rscript with brms and jsonlite. The measure is the least
bulk ESS of the population parameters, per second of wall time from formulas to draws. Each tool
first makes a very short run, which warms its compile cache. The peers start at the pilot's mode,
and get priors like the defaults, both off the clock. So is R's time in writing brms' program.
"""

import argparse
import json
import logging
import re
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cases import CASES

import unwrap_stan as us
from unwrap_stan import backend
from unwrap_stan.results.inference_data import convergence


def stacked(variables):
    return np.concatenate([np.reshape(x, (*np.shape(x)[:2], -1)) for x in variables], axis=2)


def unwrap_stan(formulas, table, _):
    def run(chains, draws):
        fit = us.Model(*formulas, data=table).fit(
            seed=1, chains=chains, draws=draws, progress=False
        )
        return stacked(x for name, x in fit.posterior.items() if name.startswith(("b_", "sd_")))

    return run


def starts(table, own):
    """For each parameter: its predictors, its value at their means, and its slopes."""
    for name in ("mu", "kappa"):
        b, means = own[f"centre_b_{name}"], np.average(own[f"cell_X_{name}"], 0, own["cell_n"])
        yield name, [c for c in table if c not in ("heading", "animal")], b @ means, b[1:]


def bambi(formulas, table, own):
    import bambi as bmb
    import pytensor.tensor as pt

    logging.getLogger("pymc").setLevel(logging.ERROR)
    centre, scale = own["prior_b_kappa"][:, 0]
    softplus = bmb.Link("softplus", np.expm1, lambda x: np.logaddexp(0, x), pt.softplus)
    likelihood = bmb.Likelihood("VonMises", params=["mu", "kappa"], parent="mu")
    family = bmb.Family("angles", likelihood, {"mu": "identity", "kappa": softplus})

    def normal(mu, sigma):
        return bmb.Prior("Normal", mu=mu, sigma=sigma)

    def varying(sd):
        return normal(0, bmb.Prior("HalfNormal", sigma=sd))

    priors = {"Intercept": normal(0, 10), "common": normal(0, 10), "group_specific": varying(1.571)}
    priors["kappa"] = {
        "Intercept": normal(centre, scale),
        "common": normal(0, scale),
        "group_specific": varying(scale / 2),
    }
    start = {}
    for name, columns, middle, slopes in starts(table, own):
        prefix = "kappa_" if name == "kappa" else ""
        start[f"{prefix}Intercept"] = middle
        start |= {prefix + column: b for column, b in zip(columns, slopes, strict=True)}

    def run(chains, draws):
        model = bmb.Model(bmb.Formula(*formulas), table, family=family, priors=priors)
        model.build()
        free = {variable.name for variable in model.backend.model.free_RVs}
        initvals = start | {name: 0.1 for name in free if name.endswith("_sigma")}
        options = {"chains": chains, "draws": draws, "tune": draws, "random_seed": 1}
        fit = model.fit(inference_method="nutpie", initvals=initvals, progressbar=False, **options)
        return stacked(fit.posterior[name] for name in initvals)

    return run


def brms(formulas, table, own):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "table.csv")
        numbers = map(str, own["prior_b_kappa"][:, 0])
        script = Path(__file__).with_name("brms.R")
        subprocess.run(["Rscript", script, folder, *formulas, *numbers], check=True)
        source = backend.Source((Path(folder) / "program.stan").read_text())
        data = json.loads((Path(folder) / "data.json").read_text())
    start = {f"sd_{k}": np.full(data[f"M_{k}"], 0.1) for k in (1, 2) if f"M_{k}" in data}
    for name, _, middle, slopes in starts(table, own):
        suffix = "_kappa" if name == "kappa" else ""
        start |= {f"Intercept{suffix}": middle, f"b{suffix}": slopes}

    def run(chains, draws):
        options = {"chains": chains, "draws": draws, "warmup": draws, "seed": 1, "progress": False}
        executable = backend.compile_program(source, progress=False)
        arrays = {name: np.array(x) for name, x in data.items()}
        found = backend.sample(executable, arrays, [start] * chains, **options).variables
        return stacked(x for name, x in found.items() if name == "b" or name[:2] in ("b_", "sd"))

    return run


TOOLS = {"unwrap-stan": unwrap_stan, "bambi": bambi, "brms": brms}


def measure(case, tool, chains):
    formulas, read = CASES[case]
    table = read().assign(heading=lambda table: us.circular.wrap(table.heading))
    table = table[[c for c in table if c in re.findall(r"\w+", " ".join(formulas))]]
    run = TOOLS[tool](formulas, table, us.Model(*formulas, data=table).stan_data)
    clock = [time.perf_counter()]
    for size in ((1, 10), (chains, 1000)):
        draws = run(*size)
        clock.append(time.perf_counter())
    (first, seconds), health = np.diff(clock), convergence(draws)
    ess = np.nanmin(health["ess_bulk"])
    found = {"first run": first, "seconds": seconds, "ESS": ess, "ESS/s": ess / seconds}
    found = {"case": case, "tool": tool} | found | {"R-hat": np.nanmax(health["r_hat"])}
    print(found, flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--chains", type=int, default=4)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    runs = [measure(c, t, arguments.chains) for c in arguments.cases for t in arguments.tools]
    speed = pd.DataFrame(runs).pivot(index="case", columns="tool", values="ESS/s")
    peers = speed.drop(columns="unwrap-stan", errors="ignore").max(axis=1)
    print(speed.assign(ratio=speed.get("unwrap-stan", np.nan) / peers).round(1))


if __name__ == "__main__":
    main()
