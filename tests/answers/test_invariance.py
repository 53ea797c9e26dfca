"""No conclusion depends on where zero is, which way is positive, or how the table is written."""

import numpy as np
import pandas as pd
import pytest
from studies import GLMM, SLOPE, SPREAD, cue_study, widths, wrap

import unwrap_stan as us

TABLE = cue_study(1)


def summarise(table, formulas=GLMM, **options):
    fit = us.Model(*formulas, data=table, **options).fit(seed=1, progress=False)
    return us.summary(fit, SPREAD, units="radians")


def assert_same(found, expected):
    error = found["mean"].to_numpy() - expected["mean"]
    error[expected.index.str.startswith("b_mu")] = wrap(
        error[expected.index.str.startswith("b_mu")]
    )
    assert (error.abs() < 0.15 * expected.sd).all(), error / expected.sd
    assert widths(found) == pytest.approx(widths(expected), rel=0.12)


@pytest.mark.parametrize("angle", [0.34, np.pi, -2])
def test_rotating_the_headings_rotates_only_the_intercept(glmm_fit, angle):
    expected = us.summary(glmm_fit, SPREAD)
    expected.loc["b_mu[Intercept]", "mean"] += angle
    assert_same(summarise(TABLE.assign(heading=wrap(TABLE.heading + angle))), expected)


def test_mirroring_the_headings_mirrors_only_the_angles(glmm_fit):
    expected = us.summary(glmm_fit, SPREAD)
    expected.loc[["b_mu[Intercept]", "b_mu[cue]"], "mean"] *= -1
    assert_same(summarise(TABLE.assign(heading=-TABLE.heading)), expected)


@pytest.mark.parametrize(("units", "turn"), [("degrees", 360), ("hours", 24), (365.25, 365.25)])
def test_units_change_nothing(glmm_fit, units, turn):
    table = TABLE.assign(heading=TABLE.heading * turn / (2 * np.pi) % turn)
    assert_same(summarise(table, units=units), us.summary(glmm_fit, SPREAD))


def test_the_order_of_the_rows_does_not_reach_stan():
    shuffled = TABLE.sample(frac=1, random_state=0)
    first, second = (us.Model(*GLMM, data=table).stan_data for table in (TABLE, shuffled))
    for name, value in first.items():
        assert second[name] == pytest.approx(value, rel=1e-6, abs=1e-9), name


def test_renaming_levels_changes_nothing(glmm_fit):
    renamed = TABLE.assign(cue=TABLE.cue.map({0: "dark", 1: "lit"}), animal=TABLE.animal.str[::-1])
    assert_same(summarise(renamed), us.summary(glmm_fit, SPREAD))


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-4), (0, 1e5), (2000, 10)])
def test_rescaling_a_predictor_rescales_only_its_slopes(origin, unit):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 80)
    table = pd.DataFrame({"x": x, "heading": rng.vonmises(3 + 2 * x, 5 + 2 * x)})
    slopes = ["b_mu[x]", "b_kappa[x]"]
    found = (
        summarise(table.assign(x=origin + unit * x), SLOPE).loc[
            slopes, ["mean", "sd", "lower", "upper"]
        ]
        * unit
    )
    assert_same(found, summarise(table, SLOPE).loc[slopes])
