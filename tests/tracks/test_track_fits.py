"""Fits of tracks, with default settings."""

import numpy as np
import pandas as pd
import pytest
from studies import GLM, GLMM, fit_quietly, wrap, zebra
from track_studies import TRACKED, TURN, walks, wrapped_ar1

import unwrap_stan as us
from unwrap_stan.results.diagnosis.dependence import lag_correlation, neighbouring_rows
from unwrap_stan.results.diagnosis.residuals import central_values, residuals
from unwrap_stan.results.storage import read_fit

ROUNDS = 200


def tracked(table):
    return us.Model(*TRACKED, data=table, track="animal", time="second")


def residual_correlation(fit):
    fitted = read_fit(fit)
    errors = residuals(fitted.design, central_values(fitted))
    return lag_correlation(errors, *neighbouring_rows(fitted.design))


@pytest.mark.parametrize("design", ["between", "once", "random"])
def test_the_walks_parameters_are_recovered_with_no_warning(design):
    rows = us.summary(tracked(walks(1, design, tracks=30)).fit(seed=1, progress=False))
    truth = pd.Series([2.8, TURN, np.log(np.e - 1), 6, np.log(3 / 7)][: len(rows)], rows.index)
    assert (np.abs(wrap(rows["mean"] - truth)) < 3.5 * rows.sd).all()


def test_on_independent_data_persistence_is_near_zero_and_the_rest_hardly_changes():
    table = walks(1, tracks=20, kappa=2, persistence=0)
    found = us.summary(tracked(table).fit(seed=1, progress=False))
    expected = us.summary(us.Model(*TRACKED, data=table).fit(seed=1, progress=False))
    assert np.logaddexp(0, found.upper["b_persistence[Intercept]"]) < 0.25
    found = found.loc[expected.index]
    assert ((found["mean"] - expected["mean"]).abs() < 0.75 * expected.sd).all()
    assert found.sd.to_numpy() == pytest.approx(expected.sd.to_numpy(), rel=0.25)


def test_tracks_that_move_together_are_warned_of():
    table = wrapped_ar1(1, sd=0.5)
    herd = wrapped_ar1(2, tracks=1, sd=0.5).eval("heading - cue").to_numpy()[table.second]
    fit = fit_quietly(tracked(table.assign(heading=wrap(table.heading + herd))))
    assert [problem.name for problem in us.diagnose(fit)] == ["moving_together"]


def test_the_zebras_correlation_is_taken_up_and_the_herd_is_warned_of():
    model = us.Model(*GLMM, "persistence ~ cue + (1 | animal)", data=zebra(), track="animal")
    fit = fit_quietly(model)
    assert [problem.name for problem in us.diagnose(fit)] == ["moving_together"]
    assert us.summary(fit, units="degrees")["mean"]["b_mu[cue]"] == pytest.approx(130, abs=10)
    assert abs(residual_correlation(fit)) < 0.3
    assert residual_correlation(fit_quietly(us.Model(*GLMM, data=zebra()))) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("design", ["between", "once", "random"])
@pytest.mark.parametrize("simulate", [walks, wrapped_ar1])
def test_intervals_for_a_cues_turn_cover_at_their_stated_rate(simulate, design):
    def covers(model, seed):
        # One chain places an interval's ends well enough, and the rounds are many.
        turns = fit_quietly(model, seed=seed, chains=1).posterior["b_mu"].to_numpy()[0, :, 1]
        lower, upper = us.circular.hdi(turns)
        return (TURN - lower) % (2 * np.pi) <= (upper - lower) % (2 * np.pi)

    tables = [simulate([2027, seed], design) for seed in range(ROUNDS)]
    found = np.mean([covers(tracked(table), seed) for seed, table in enumerate(tables)])
    naive = np.mean(
        [covers(us.Model(GLM[0], data=table), seed) for seed, table in enumerate(tables)]
    )
    print(f"\n{simulate.__name__}, {design}: {found:.1%}, and {naive:.1%} if taken as independent")
    assert 0.90 <= found <= 0.98
