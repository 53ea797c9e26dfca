"""`Model` and its fit, as a user meets them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from studies import GLM, GLMM, INTERCEPTS, cue_study, fit_quietly, wrap

import unwrap_stan as us
from unwrap_stan import engines
from unwrap_stan.fitting.settings import Effort, Request
from unwrap_stan.pilot.pilot import Pilot
from unwrap_stan.results.diagnosis import Health
from unwrap_stan.results.saved_fit import read_fit

TABLE = cue_study(1)
POOLED = cue_study(1, animals=1, rows=60, sd_mu=(0, 0), sd_kappa=0)


def test_the_fit_has_labelled_dimensions_statistics_and_the_observed_data(glmm_fit):
    posterior = glmm_fit.posterior
    assert set(posterior.data_vars) == {
        *("b_mu", "sd_mu_animal", "cor_mu_animal", "r_mu_animal"),
        *("b_kappa", "sd_kappa_animal", "r_kappa_animal"),
    }
    assert posterior["r_mu_animal"].sel(animal="a007", term_mu_animal="cue").shape == (4, 1000)
    assert glmm_fit.sample_stats["diverging"].dtype == bool
    assert glmm_fit.observed_data["heading"].to_numpy() == pytest.approx(TABLE.heading.to_numpy())


def test_each_animals_effect_has_its_own_label(glmm_fit):
    own = TABLE.query("cue == 0").groupby("animal").heading.agg(us.circular.mean)
    rows = us.summary(glmm_fit, effects=True)["mean"]
    fitted = rows["b_mu[Intercept]"] + rows[[f"r_mu_animal[{a}, Intercept]" for a in own.index]]
    assert np.abs(wrap(fitted.to_numpy() - own.to_numpy(float))).mean() < 0.1


def test_draws_on_the_seam_are_stored_in_one_piece_and_summarised_on_the_circle():
    table = POOLED.assign(
        heading=np.degrees(POOLED.heading - us.circular.mean(POOLED.heading[:60])) % 360
    )
    fit = us.Model(*GLM, data=table, units="degrees").fit(seed=1, progress=False)
    assert np.ptp(fit.posterior["b_mu"].to_numpy()[..., 0]) < 1
    row = us.summary(fit).loc["b_mu[Intercept]"]
    assert 345 < row.lower < 360
    assert 0 < row.upper < 15
    assert row.sd == pytest.approx(
        np.degrees(fit.posterior["b_mu"].to_numpy()[..., 0].std()), rel=0.01
    )
    assert us.summary(fit, units="hours").upper.iloc[0] == pytest.approx(row.upper / 15)


def test_a_healthy_fit_prints_only_progress(capfd):
    model = us.Model(*GLMM, data=TABLE)
    model.fit(seed=2, progress=False)
    assert capfd.readouterr() == ("", "")
    model.fit(seed=2)
    assert "Sampling" in capfd.readouterr().err


def test_a_tallied_table_gives_the_fit_of_its_rows():
    rows = POOLED.assign(heading=POOLED.heading.round(1))[["heading", "cue"]]
    tally = rows.value_counts().reset_index()
    first, second = us.Model(*GLM, data=rows), us.Model(*GLM, data=tally, counts="count")
    for name, value in first.stan_data.items():
        assert second.stan_data[name] == pytest.approx(value), name


def test_an_offset_models_the_heading_relative_to_it():
    sun = np.arange(len(POOLED)) * 37.0 % 360
    table = POOLED.assign(sun=sun, heading=(np.degrees(POOLED.heading) + sun) % 360)
    model = us.Model("heading ~ cue + offset(sun)", "kappa ~ cue", data=table, units="degrees")
    found = us.summary(model.fit(seed=1, progress=False), units="radians")
    expected = us.summary(us.Model(*GLM, data=POOLED).fit(seed=1, progress=False))
    assert ((found["mean"] - expected["mean"]).abs() < 0.15 * expected.sd).all()


def test_the_uniform_family_has_nothing_to_estimate():
    fit = us.Model("heading ~ 1", data=POOLED, family="uniform").fit(seed=1, progress=False)
    assert us.summary(fit).empty
    assert us.diagnose(fit) == []
    with pytest.raises(us.FormulaError, match="no parameters"):
        us.Model("heading ~ cue", data=POOLED, family="uniform")


def test_a_model_prints_as_a_statistician_would_write_it():
    text = str(us.Model(*GLMM, data=TABLE.assign(cue=TABLE.cue.map({0: "off", 1: "on"}))))
    for part in (
        *GLMM,
        "softplus",
        '"off" first',
        "240 in 24 cells",
        "animal: 12 levels",
        "lkj(2)",
    ):
        assert part in text


def test_a_model_cannot_be_changed_from_outside():
    table = TABLE.copy()
    model = us.Model(*GLMM, data=table)
    table.loc[:, "heading"] = 0.0
    model.stan_data["cell_X_mu"][:] = 7
    assert model.stan_data["cell_X_mu"].max() == 1
    assert model.stan_code == us.Model(*GLMM, data=TABLE).stan_code
    with pytest.raises(AttributeError, match="cannot be changed"):
        model.stan_code = ""


@pytest.mark.parametrize(
    ("formulas", "arguments", "options", "cause"),
    [
        (GLM, {"links": {"kappa": "arctan"}}, {}, '"softplus", "log"'),
        (GLM, {"links": {"kapa": "log"}}, {}, 'Did you mean "kappa"'),
        (GLM, {"units": "degree"}, {}, 'Did you mean "degrees"'),
        (GLM, {"family": "vonmises"}, {}, 'Did you mean "von_mises"'),
        (GLM, {"parameterization": "centred"}, {}, "no parameterization"),
        (("bearing ~ cue",), {}, {}, 'no column "bearing"'),
        (("heading ~ cue", "sigma ~ cue"), {}, {}, 'no parameter "sigma"'),
        (("heading ~ 0 + cue",), {"links": {"mu": "arctan"}}, {}, "needs one"),
        (GLM, {"data": POOLED.assign(heading=1.0)}, {}, "no scatter"),
        (GLM, {}, {"seed": -1}, "seed must be"),
        (GLM, {}, {"draws": 10.5}, "draws must be"),
        (GLM, {}, {"adapt_detla": 0.9}, 'Did you mean "adapt_delta"'),
    ],
)
def test_a_mistake_is_named_before_anything_compiles(
    monkeypatch, formulas, arguments, options, cause
):
    monkeypatch.setattr(engines.Program, "sample", lambda *_, **__: pytest.fail("it compiled"))
    with pytest.raises(us.UnwrapError, match=cause):
        us.Model(*formulas, **{"data": POOLED} | arguments).fit(**options)


def test_building_a_model_loads_neither_arviz_nor_matplotlib():
    code = (
        "import sys, unwrap_stan as us\n"
        "us.Model('heading ~ 1', data={'heading': [1, 2]}).stan_code\n"
        "print({'arviz', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_too_few_turns_are_found_in_the_draws_and_put_right(monkeypatch):
    model = us.Model(*INTERCEPTS, data=cue_study(3, animals=20, sd_mu=(2, 0)))
    expected = us.summary(fit_quietly(model)).loc["sd_mu_animal[Intercept]"]
    monkeypatch.setattr(Pilot, "turns", lambda *_, **__: {"mu_animal": np.zeros((1, 1), int)})
    fit = fit_quietly(model)
    assert read_fit(fit).record.omitted_turns["mu_animal"] < 0.01
    assert us.summary(fit)["mean"][expected.name] == pytest.approx(
        expected["mean"], abs=0.15 * expected.sd
    )


def test_a_poor_run_calls_for_more_care_but_never_overrides_the_user():
    poor = Health(pd.Series([1.05]), pd.Series([90.0]), divergent=0.02, at_full_depth=0)
    free = Request.of(1, 4, 1000, None, False, None, {})
    program = free.open(engines.Source("model {}"))
    again = Effort().after(poor, free).settings(free, program)
    assert (again["adapt_delta"], again["warmup"], again["draws"] // again["thin"]) == (
        0.95,
        1000,
        1000,
    )
    fixed = Request.of(1, 4, 100, 150, False, None, {"adapt_delta": 0.7})
    assert Effort().after(poor, fixed).settings(fixed, program) == Effort().settings(fixed, program)


@pytest.mark.parametrize(
    ("formula", "rows", "kappas", "given", "expected"),
    [
        ("heading ~ cue", 200, (4, 4), {}, (100, "unit_e")),
        ("heading ~ cue", 20, (4, 4), {}, (200, None)),
        ("heading ~ cue", 2000, (4, 0.05), {}, (200, None)),
        ("heading ~ cue + (1 | animal)", 200, (4, 4), {}, (200, None)),
        ("heading ~ cue", 200, (4, 4), {"warmup": 100}, (100, None)),
        ("heading ~ cue", 200, (4, 4), {"metric": "dense_e"}, (200, "dense_e")),
        ("heading ~ cue", 200, (4, 4), {"inv_metric": np.ones(4)}, (200, None)),
    ],
)
def test_the_pilots_scales_stand_only_where_all_is_well_measured(
    formula, rows, kappas, given, expected
):
    cue, animal = np.arange(rows) % 2, np.arange(rows) // 20
    headings = np.random.default_rng(1).vonmises(0.5 * cue, np.take(kappas, cue))
    model = us.Model(formula, data={"heading": headings, "cue": cue, "animal": animal})
    fit = fit_quietly(model, chains=1, draws=20, adapt_delta=0.95, **given)
    sampler = read_fit(fit).record.sampler
    assert (sampler["warmup"], sampler.get("metric")) == expected


@pytest.mark.parametrize(
    ("slope", "priors", "expected"),
    [(1, {}, True), (1, {"b_mu[x]": "lognormal(0, 1)"}, False), (9, {}, False), (-9, {}, False)],
)
def test_a_bound_or_a_uniform_end_is_not_taken_for_normal(slope, priors, expected):
    rng, x = np.random.default_rng(1), np.linspace(-1, 1, 1000)
    table = {"heading": rng.vonmises(x, np.logaddexp(0, 4 + slope * x)), "x": x}
    model = us.Model("heading ~ x", "kappa ~ x", data=table, priors=priors)
    assert model._pilot.is_normal(model._design) == expected


def test_long_steps_give_the_posterior_that_a_grid_does():
    headings = np.random.default_rng(1).vonmises(1, 2, 60)
    fit = us.Model("heading ~ 1", data={"heading": headings}).fit(
        seed=1, draws=10_000, progress=False
    )
    assert read_fit(fit).record.sampler["adapt_delta"] == 0.6
    mu, kappa = np.linspace(0, 2, 801), np.linspace(0.01, 6, 801)
    fits = np.outer(np.cos(headings - mu[:, None]).sum(axis=1), kappa) - 60 * np.log(np.i0(kappa))
    mass = np.exp(fits - fits.max()) / (1 + kappa)
    drawn = fit.posterior["b_mu"].to_numpy(), np.logaddexp(0, fit.posterior["b_kappa"].to_numpy())
    for grid, margin, draws in zip((mu, kappa), (mass.sum(1), mass.sum(0)), drawn, strict=True):
        shares = np.array([0.025, 0.5, 0.975])
        places = np.interp(shares, (margin.cumsum() - margin / 2) / margin.sum(), grid)
        found = [np.mean(draws < place) for place in places]
        # Four standard errors, if half the draws are effective.
        assert (np.abs(found - shares) < 4 * np.sqrt(shares * (1 - shares) / 20_000)).all()


def test_a_poor_run_is_not_repeated_where_the_effects_wrap_in_very_many_ways(monkeypatch):
    model, warmups = us.Model(*GLMM, data=cue_study(1, animals=8)), []
    monkeypatch.setattr("unwrap_stan.fitting.settings.MOST_DIVERGENT", -1)
    for most in (100, 0):
        monkeypatch.setattr("unwrap_stan.fitting.runs._MOST_TURNS_TO_REPEAT", most)
        warmups.append(read_fit(fit_quietly(model, chains=1, draws=20)).record.sampler["warmup"])
    assert warmups == [1000, 200]
