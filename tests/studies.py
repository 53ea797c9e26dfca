"""Simulated studies and real tables for the tests, made without the package.

Programs are shared through the cache, so tests keep to these column names and formulas.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwrap_stan as us

PLAIN = ("heading ~ 1",)
GLM = ("heading ~ cue", "kappa ~ cue")
SLOPE = ("heading ~ x", "kappa ~ x")
INTERCEPTS = ("heading ~ cue + (1 | animal)", "kappa ~ cue")
CROSSED = ("heading ~ cue + (1 | site) + (1 | animal)", "kappa ~ cue")
GLMM = ("heading ~ cue + (1 + cue | animal)", "kappa ~ cue + (1 | animal)")

# Spreads are compared by intervals of this probability. The posterior of a group SD has so long
# a tail that the SD of its draws varies by 10% from seed to seed.
SPREAD = 0.8


def widths(summary):
    """Of the intervals in a summary in radians."""
    width = (summary.upper - summary.lower).to_numpy()
    return np.where(width < 0, width + 2 * np.pi, width)


def wrap(radians):
    return np.angle(np.exp(1j * np.asarray(radians)))


def cue_study(
    seed, *, animals=12, rows=10, b_mu=(2.8, 0.8), sd_mu=(0.5, 0.3), b_kappa=(4, 2), sd_kappa=1
):
    """Headings in radians, with `rows` for each animal under each cue."""
    rng = np.random.default_rng(seed)
    animal, cue, _ = np.indices((animals, 2, rows)).reshape(3, -1)
    own = np.add(b_mu, rng.normal(0, sd_mu, (animals, 2)))
    eta = b_kappa[0] + b_kappa[1] * cue + rng.normal(0, sd_kappa, animals)[animal]
    heading = rng.vonmises(own[animal, 0] + own[animal, 1] * cue, np.logaddexp(0, eta))
    return pd.DataFrame({"heading": heading, "cue": cue, "animal": [f"a{j:03}" for j in animal]})


def real_table(name):
    """One of the published tables, or a skip where UNWRAP_STAN_DATA does not hold it."""
    path = Path(os.environ.get("UNWRAP_STAN_DATA", "")) / name
    if not path.is_file():
        pytest.skip(f"set UNWRAP_STAN_DATA to a folder that holds {name}")
    return pd.read_csv(path, sep="\t" if path.suffix == ".txt" else ",")


def beetles():
    """In degrees, with the cue for the light on."""
    table = real_table("beetles.txt").dropna()
    cue = table.Experiment.str.endswith("ON").astype(int)
    return pd.DataFrame({"heading": table.Heading, "cue": cue, "animal": table.Beetle})


def zebra():
    """In radians and in time order, with the cue for after the approach."""
    names = {"HeadingRadians": "heading", "PostStimulus": "cue", "Track": "animal"}
    return real_table("zebra.csv").rename(columns=names)[list(names.values())]


def fit_quietly(model, **options):
    """For data that are meant to raise warnings, or that may by chance."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", us.UnwrapWarning)
        return model.fit(**{"seed": 1, "progress": False} | options)
