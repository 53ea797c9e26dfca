"""Headings that were rounded to sectors, from the density to the results."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from stan_likelihood import stan_likelihood
from studies import fit_quietly

import unwrap_stan as us
from unwrap_stan.likelihood.densities import DENSITIES
from unwrap_stan.likelihood.recording import SHARPEST, Sectors
from unwrap_stan.results.saved_fit import read_fit

VON_MISES = DENSITIES["von_mises"]


def rounded(width, kappa, count, mean=50, seed=0):
    headings = mean + np.degrees(np.random.default_rng(seed).vonmises(0, kappa, count))
    return np.round(headings / width) * width % 360


def model_of(headings, formula="y ~ 1", columns=(), **arguments):
    return us.Model(formula, data={"y": headings, **dict(columns)}, units="degrees", **arguments)


def kappa_of(fit):
    return us.conditions(fit).set_index("quantity").loc["kappa"]


def is_averaged(model):
    return "sector_width" in model.stan_code


def sector_mass(deviation, width, kappa):
    ends = stats.vonmises.cdf([deviation - width / 2, deviation + width / 2], kappa)
    return ends[1] - ends[0]


@pytest.mark.parametrize("kappa", [0.1, 5, 45])
def test_the_density_is_the_sectors_probability_over_its_width(kappa):
    deviations, width = np.linspace(-0.9, 0.9, 19), np.pi / 4
    found = Sectors(1, width).log_density(VON_MISES, np.exp(1j * deviations), 0, [kappa])
    assert_allclose(width * np.exp(found), sector_mass(deviations, width, kappa), rtol=1e-6)


@pytest.mark.parametrize("kappa", [SHARPEST / (np.pi / 4) ** 2, 1e4, 1e8])
def test_the_sectors_probabilities_sum_to_one_at_any_kappa(kappa):
    width, modes = np.pi / 4, np.linspace(0, 1, 50)[:, None]
    vectors = np.exp(1j * width * np.arange(8))
    found = Sectors(1, width).log_density(VON_MISES, vectors, modes, [kappa])
    assert_allclose(width * np.exp(found).sum(axis=1), 1, atol=1 / 2000)


def test_the_slopes_are_those_of_the_log_density():
    sectors, vectors, step = Sectors(1, 0.5), np.exp(1j * np.linspace(-2, 2, 9)), 1e-5
    kappa = np.array([[2.0], [40], [1e4]])

    def change(turn, rise):
        high, low = (
            sectors.log_density(VON_MISES, vectors, 0.3 + s * turn, [kappa + s * rise])
            for s in (1, -1)
        )
        return (high - low) / (2 * step)

    pull, on_kappa = sectors.slopes(VON_MISES, vectors, 0.3, [kappa])
    assert_allclose(pull.imag, change(step, 0), atol=1e-5)
    assert_allclose(on_kappa, change(0, step), atol=1e-6)


@pytest.mark.parametrize("collapse", [True, False])
@pytest.mark.parametrize("cycles", [1, 2])
def test_stan_gives_each_heading_its_sectors_probability(collapse, cycles):
    headings, width = rounded(15, 12, 40), cycles * np.radians(15)
    draws, found = stan_likelihood(model_of(headings, collapse=collapse, axial=cycles > 1))
    for draw, value in zip(draws, found, strict=True):
        deviations = cycles * (np.radians(headings) - draw["b_mu"])
        masses = sector_mass(deviations, width, np.logaddexp(0, draw["b_kappa"][0]))
        assert value == pytest.approx(np.log(masses / width).sum(), abs=1e-5)


@pytest.mark.parametrize(("width", "kappa"), [(5, 300), (15, 100), (30, 30), (45, 10), (45, 2)])
def test_kappa_is_within_a_tenth_at_every_width(width, kappa):
    fit = fit_quietly(model_of(rounded(width, kappa, 5000)))
    assert kappa_of(fit)["mean"] == pytest.approx(kappa, rel=0.1)


def test_fine_rounding_keeps_the_program_of_exact_headings():
    for headings in rounded(1, 100, 200), rounded(5, 10, 200):
        model = model_of(headings)
        assert "too fine to matter" in str(model)
        assert model.stan_code == model_of(headings, resolution=0).stan_code


def test_one_tight_condition_decides_that_the_rounding_matters():
    loose, cue = rounded(5, 3, 200), np.repeat([0, 1], [200, 4])
    for few, expected in ([0, 40, 90, 20], False), ([5, 10, 5, 0], True), ([5] * 4, True):
        assert is_averaged(model_of([*loose, *few], "y ~ cue", {"cue": cue})) is expected


def test_the_scatter_that_decides_is_that_about_the_fitted_directions():
    x = np.linspace(0, 1, 200)
    headings = rounded(10, 100, 200, mean=250 * x)
    assert is_averaged(model_of(headings, "y ~ x", {"x": x}))
    assert not is_averaged(model_of(headings))


def test_headings_in_one_sector_give_kappa_the_lower_bound_that_a_grid_gives():
    fit = fit_quietly(model_of([30] * 20, resolution=30))
    assert [problem.name for problem in us.diagnose(fit)] == ["one_sector"]
    width, kappa = np.radians(30), np.geomspace(1, 1e8, 600)
    modes = np.linspace(-width, width, 401)[:, None]
    # Above this the sectors' probabilities are taken not to change.
    masses = sector_mass(modes, width, np.minimum(kappa, SHARPEST / width**2))
    posterior = (masses**20).sum(axis=0) * kappa / (1 + kappa) / (1 + kappa / 470)
    drawn = np.logaddexp(0, fit.posterior["b_kappa"].to_numpy())
    for share in 0.05, 0.5:
        point = np.interp(share, posterior.cumsum() / posterior.sum(), kappa)
        assert np.mean(drawn < point) == pytest.approx(share, abs=0.12 * np.sqrt(share))


@pytest.fixture(scope="module")
def fit():
    return fit_quietly(model_of(rounded(30, 8, 60) + 15))


def test_simulated_headings_lie_on_the_dial_of_the_real_ones(fit):
    simulated = model_of(rounded(30, 8, 60) + 15).simulate(fit, seed=1)["y"]
    assert set(simulated) <= set(range(15, 360, 30))
    assert simulated.nunique() > 1


def test_a_saved_fit_holds_what_was_found_as_an_argument(fit):
    arguments = json.loads(fit.posterior.attrs["unwrap_stan"])["model"]
    assert arguments["resolution"] == 30
    table = {"y": rounded(30, 8, 60) + 15}
    again = us.Model(*arguments.pop("formulas"), data=table, **arguments)
    assert again._design.likelihood == read_fit(fit).design.likelihood


def test_a_fit_that_was_saved_with_no_resolution_stays_exact(fit):
    earlier, about = fit.copy(), json.loads(fit.posterior.attrs["unwrap_stan"])
    del about["rounding"], about["model"]["resolution"], about["model"]["axial"]
    earlier.posterior.attrs = {**fit.posterior.attrs, "unwrap_stan": json.dumps(about)}
    assert read_fit(earlier).design.likelihood.recording.width == 0


# One heading lies two sectors from the rest, and its Pareto k is about at the limit.
@pytest.mark.filterwarnings("ignore:The estimate of .* is unreliable")
def test_fits_that_score_different_sectors_are_not_compared(fit):
    headings = rounded(30, 8, 60) + 15
    with pytest.raises(us.UnwrapError, match="same resolution="):
        us.compare({"found": fit, "exact": fit_quietly(model_of(headings, resolution=0))})
    uniform = fit_quietly(model_of(headings, family="uniform"))
    assert list(us.compare({"uniform": uniform, "found": fit}).index) == ["found", "uniform"]


def test_each_study_of_power_is_rounded_and_judges_its_own_rounding():
    def is_rounded(fit):
        design = read_fit(fit).design
        on_dial = (design.table.rows["y"] % 10 == 0).all()
        return bool(on_dial and design.likelihood.recording.is_averaged)

    loose = model_of(pd.Series(rounded(10, 1, 40)))
    assert not is_averaged(loose)
    truth = {"b_mu[Intercept]": 0, "b_kappa[Intercept]": 80}
    assert us.power(loose, truth, is_rounded, runs=1, seed=1, progress=False).power.item() == 1


@pytest.mark.parametrize("resolution", [None, 0])
def test_a_large_condition_of_equal_headings_leaves_the_other_alone(resolution):
    loose, cue = rounded(5, 5, 30), np.repeat([0, 1], [30, 20])
    fit = fit_quietly(
        model_of([*loose, *[40] * 20], "y ~ cue", {"cue": cue}, resolution=resolution)
    )
    assert "identical_headings" in [each.name for each in us.diagnose(fit)]
    found = us.conditions(fit, "cue").query("quantity == 'kappa'")
    alone = kappa_of(fit_quietly(model_of(loose)))["mean"]
    assert found["mean"].iloc[0] == pytest.approx(alone, rel=0.05)
    assert found["lower"].iloc[1] > 500
