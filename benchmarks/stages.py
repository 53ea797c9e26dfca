"""Shows where the time of a warm fit goes, in milliseconds, as medians over seeds.

UNWRAP_STAN_DATA=FOLDER python benchmarks/stages.py [--cases ...]
"""

import argparse
import time
import warnings
from collections import Counter
from contextlib import ExitStack
from unittest import mock

import pandas as pd
from cases import CASES

import unwrap_stan as us
from unwrap_stan import engines, model
from unwrap_stan.fitting import runs
from unwrap_stan.fitting.node_choice import NodeChoice
from unwrap_stan.results.diagnosis import Health

# No function here calls another, so their times add up.
STAGES = {
    "Table": [(us.Model, "__init__")],
    "Pilot": [(model, "run_pilot")],
    "Program": [(model, "write_program")],
    "Shortcut": [(NodeChoice, "__init__"), (NodeChoice, "stood")],
    "Stan": [(engines.Program, "sample")],
    "R-hat, ESS": [(Health, "of")],
    "Diagnosis": [(model, "find_problems")],
    "Inference data": [(runs, "collect"), (model, "to_fit")],
}


def clocked(function, stage, spent):
    def call(*arguments, **options):
        started = time.perf_counter()
        result = function(*arguments, **options)
        spent[stage] += 1000 * (time.perf_counter() - started)
        return result

    return call


def stages_of(formulas, table, seed):
    def fit():
        us.Model(*formulas, data=table).fit(seed=seed, progress=False)

    spent = Counter()
    with ExitStack() as patches:
        for stage, places in STAGES.items():
            for owner, name in places:
                timed = clocked(getattr(owner, name), stage, spent)
                patches.enter_context(mock.patch.object(owner, name, timed))
        clocked(fit, "All", spent)()
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", us.UnwrapWarning)
    medians = {}
    for case in arguments.cases:
        formulas, read = CASES[case]
        table = read()
        _, *warm = (stages_of(formulas, table, seed) for seed in range(8))
        medians[case] = pd.DataFrame(warm).median()
    print(pd.DataFrame(medians).T[[*STAGES, "All"]].round().astype(int).to_string())


if __name__ == "__main__":
    main()
