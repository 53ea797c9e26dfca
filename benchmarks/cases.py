"""The models and tables of the benchmarks. Headings are in radians."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

GLMM = ("heading ~ cue + (1 + cue | animal)", "kappa ~ cue + (1 | animal)")
SLOPE = ("heading ~ x", "kappa ~ x")
GROUP_SLOPES = ("heading ~ x + (1 + x | animal)", "kappa ~ x")
FIVE = ("heading ~ x1 + x2 + x3 + x4 + x5", "kappa ~ x1 + x2 + x3 + x4 + x5")


def published(name, **options):
    return pd.read_csv(Path(os.environ["UNWRAP_STAN_DATA"]) / name, **options)


def zebra():
    names = {"HeadingRadians": "heading", "PostStimulus": "cue", "Track": "animal"}
    return published("zebra.csv").rename(columns=names)[list(names.values())]


def beetles():
    table = published("beetles.txt", sep="\t").dropna()
    heading = np.angle(np.exp(1j * np.radians(table.Heading)))
    cue = 1 * table.Experiment.str.endswith("ON")
    return pd.DataFrame({"heading": heading, "cue": cue, "animal": table.Beetle.astype(str)})


def slope(rows, animals=1):
    rng = np.random.default_rng(1)
    x, animal = rng.uniform(-1, 1, rows), np.arange(rows) % animals
    own = rng.normal([3, 2], np.multiply([0.5, 0.3], animals > 1), (animals, 2))[animal]
    heading = rng.vonmises(own[:, 0] + own[:, 1] * x, np.logaddexp(0, 3 + x))
    return pd.DataFrame({"heading": heading, "x": x, "animal": animal.astype(str)})


def cues(rows, animals):
    """No two headings are equal, which is the slowest case for `loo`."""
    rng, animal, cue = np.random.default_rng(1), np.arange(rows) // 2 % animals, np.arange(rows) % 2
    intercept, turn, tightness = rng.normal([2.8, 0.8, 4], [0.5, 0.3, 1], (animals, 3))[animal].T
    heading = rng.vonmises(intercept + turn * cue, np.logaddexp(0, tightness + 2 * cue))
    return pd.DataFrame({"heading": heading, "cue": cue, "animal": animal})


def five_slopes(rows):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((rows, 5))
    mu, eta = 3 + x @ [0.5, -0.3, 0.2, 0.1, 0], 4 + x @ [0.5, 0.3, 0, 0, -0.4]
    table = pd.DataFrame(x, columns=[f"x{k}" for k in range(1, 6)])
    return table.assign(heading=rng.vonmises(mu, np.logaddexp(0, eta)))


CASES = {
    "sim_glmm": (GLMM, lambda: published("sim_glmm.csv")),
    "zebra": (GLMM, zebra),
    "beetles": (GLMM, beetles),
    "slope_1000": (SLOPE, lambda: slope(1000)),
    "slope_20000": (SLOPE, lambda: slope(20_000)),
    "group_slopes": (GROUP_SLOPES, lambda: slope(4000, 40)),
    "five_slopes": (FIVE, lambda: five_slopes(5000)),
}
