"""The models and tables of the benchmarks. Headings are in radians."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

# Change it after tuning anything on these tables.
SEED = 11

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
    rng = np.random.default_rng(SEED)
    x, animal = rng.uniform(-1, 1, rows), np.arange(rows) % animals
    own = rng.normal([3, 2], np.multiply([0.5, 0.3], animals > 1), (animals, 2))[animal]
    heading = rng.vonmises(own[:, 0] + own[:, 1] * x, np.logaddexp(0, 3 + x))
    return pd.DataFrame({"heading": heading, "x": x, "animal": animal.astype(str)})


def alike_animals(rows):
    return slope(rows).assign(animal=np.arange(rows) % 40)


def cues(rows, animals):
    """No two headings are equal, which is the slowest case for `loo`."""
    rng, animal, cue = (
        np.random.default_rng(SEED),
        np.arange(rows) // 2 % animals,
        np.arange(rows) % 2,
    )
    intercept, turn, tightness = rng.normal([2.8, 0.8, 4], [0.5, 0.3, 1], (animals, 3))[animal].T
    heading = rng.vonmises(intercept + turn * cue, np.logaddexp(0, tightness + 2 * cue))
    return pd.DataFrame({"heading": heading, "cue": cue, "animal": animal})


def five_slopes(rows):
    rng = np.random.default_rng(SEED)
    x = rng.standard_normal((rows, 5))
    mu, eta = 3 + x @ [0.5, -0.3, 0.2, 0.1, 0], 4 + x @ [0.5, 0.3, 0, 0, -0.4]
    table = pd.DataFrame(x, columns=[f"x{k}" for k in range(1, 6)])
    return table.assign(heading=rng.vonmises(mu, np.logaddexp(0, eta)))


def two_factors(rows, animals=44):
    """Each animal meets both cues, but has one of three treatments, and one age."""
    rng, animal = np.random.default_rng(SEED), np.arange(rows) // 2 % animals
    cue, treatment, age = np.arange(rows) % 2, animal % 3, rng.uniform(-1, 1, animals)[animal]
    intercept, turn, tightness = rng.normal([2.8, 0.8, 4], [0.5, 0.3, 1], (animals, 3))[animal].T
    mu = intercept + turn * cue + 0.4 * treatment + 0.3 * age
    heading = rng.vonmises(mu, np.logaddexp(0, tightness + 2 * cue))
    columns = {"cue": cue, "treatment": np.array(list("abc"))[treatment], "age": age}
    return pd.DataFrame({"heading": heading, "animal": animal, **columns})


def own_slopes(rows, animals=44):
    """Each animal meets every pair of two factors, and has its own slope on a number."""
    rng, animal = np.random.default_rng(SEED), np.arange(rows) % animals
    cue, light, x = rng.integers(2, size=rows), rng.integers(3, size=rows), rng.normal(size=rows)
    own = rng.normal([2, 0.8, 0.3, 4], [0.5, 0.3, 0.15, 1], (animals, 4))[animal].T
    mu = own[0] + own[1] * cue + own[2] * x + 0.3 * light
    columns = {"cue": cue, "light": np.array(list("abc"))[light], "x": x, "animal": animal}
    return pd.DataFrame({"heading": rng.vonmises(mu, np.logaddexp(0, own[3] + cue)), **columns})


def levels(rows, count):
    rng, level = np.random.default_rng(SEED), np.arange(rows) % count
    heading = rng.vonmises(rng.normal(1, 0.7, count)[level], rng.uniform(3, 8, count)[level])
    return pd.DataFrame({"heading": heading, "level": [f"level {k}" for k in level]})


def turned(rows, kappa=5.0):
    """A cue turns the headings, and the 40 animals are all alike."""
    rng, cue = np.random.default_rng(SEED), np.arange(rows) % 2
    heading = rng.vonmises(2.8 + 0.8 * cue, kappa)
    return pd.DataFrame({"heading": heading, "cue": cue, "animal": np.arange(rows) // 2 % 40})


def heavy_tails(rows):
    table, rng = turned(rows), np.random.default_rng(SEED + 1)
    deviation = 2 * np.arctan(0.15 * rng.standard_t(3, rows))
    return table.assign(heading=np.angle(np.exp(1j * (2.8 + 0.8 * table.cue + deviation))))


def sectors(rows):
    table, width = turned(rows, kappa=10.0), np.pi / 6
    return table.assign(heading=width * np.round(table.heading / width))


def axes(rows):
    table = turned(rows)
    return table.assign(heading=table.heading / 2 % np.pi)


def some_lost(rows, *, by_animal=False):
    table, rng = turned(rows), np.random.default_rng(SEED + 1)
    is_lost = table.animal % 4 == 0 if by_animal else rng.random(rows) < 0.25
    return table.assign(heading=np.where(is_lost, rng.uniform(-np.pi, np.pi, rows), table.heading))


def recall(rows):
    table, rng = turned(rows), np.random.default_rng(SEED + 1)
    lure1, lure2, guess = rng.uniform(-np.pi, np.pi, (3, rows))
    aim = np.choose(rng.choice(4, rows, p=[0.7, 0.08, 0.08, 0.14]), [0, lure1, lure2, guess])
    return table.assign(heading=rng.vonmises(aim, 8 + 4 * table.cue), lure1=lure1, lure2=lure2)


def two_cues(rows):
    table, rng = turned(rows), np.random.default_rng(SEED + 1)
    sun = rng.uniform(-np.pi, np.pi, rows)
    wind = sun + rng.choice([0, 1, 2], rows)
    pull = 5 * np.exp(1j * sun) + (2 + 2 * table.cue) * np.exp(1j * wind)
    return table.assign(heading=rng.vonmises(np.angle(pull), np.abs(pull)), sun=sun, wind=wind)


def curve(rows):
    table, rng = alike_animals(rows), np.random.default_rng(SEED + 1)
    return table.assign(heading=rng.vonmises(3 + np.sin(3 * table.x), 5))


def tracks(rows, animals=40, opposite=0.0):
    """`opposite` is the weight of a second component, which leads away from the goal."""
    rng, cue = np.random.default_rng(SEED), np.arange(animals) % 2
    goal = (3 if opposite else 1) * np.exp(1j * (2.8 + 0.8 * cue))
    headings = [np.angle(goal)]
    for _ in range(rows // animals - 1):
        toward, away = (sign * goal + 6 * np.exp(1j * headings[-1]) for sign in (1, -1))
        odds = opposite / (1 - opposite) * np.i0(np.abs(away)) / np.i0(np.abs(toward))
        pull = np.where(rng.random(animals) < odds / (1 + odds), away, toward)
        headings.append(rng.vonmises(np.angle(pull), np.abs(pull)))
    animal = np.arange(animals).repeat(len(headings))
    return pd.DataFrame({"heading": np.ravel(headings, "F"), "cue": cue[animal], "animal": animal})


CASES = {
    "sim_glmm": (GLMM, lambda: published("sim_glmm.csv")),
    "zebra": (GLMM, zebra),
    "beetles": (GLMM, beetles),
    "slope_1000": (SLOPE, lambda: slope(1000)),
    "slope_20000": (SLOPE, lambda: slope(20_000)),
    "group_slopes": (GROUP_SLOPES, lambda: slope(4000, 40)),
    "five_slopes": (FIVE, lambda: five_slopes(5000)),
}
