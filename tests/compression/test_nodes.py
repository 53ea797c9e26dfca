"""Nodes stand in for many rows only where they leave the posterior as it was."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies import SLOPE, fit_quietly, wrap

import unwrap_stan as us
from unwrap_stan.codegen.likelihood.data import by_cell
from unwrap_stan.compression.nodes import AlongLine
from unwrap_stan.compression.quadrature import WeightedValues
from unwrap_stan.fitting.node_choice import NodeChoice
from unwrap_stan.results.saved_fit import read_fit


def study(x, slope=2, eta=3, rise=1):
    rng = np.random.default_rng(1)
    x = x(rng)
    return pd.DataFrame(
        {"x": x, "heading": rng.vonmises(3 + slope * x, np.logaddexp(0, eta + rise * x))}
    )


STUDIES = {
    "even": study(lambda rng: rng.uniform(-1, 1, 2000)),
    "large": study(lambda rng: rng.normal(0, 1, 50_000), slope=4),
    "steep": study(lambda rng: rng.uniform(-1, 1, 2000), slope=12),
    "skewed": study(lambda rng: rng.lognormal(0, 1, 2000), slope=0.5, rise=0.5),
    "outliers": study(lambda rng: np.r_[rng.normal(0, 1, 2000), -30, 45, 46], slope=0.4, rise=0.05),
    "kappa near zero": study(lambda rng: rng.normal(0, 1, 2000), slope=0.5, eta=-1, rise=2),
    "kappa 5000": study(lambda rng: rng.normal(0, 1, 2000), eta=5000, rise=500),
}


def log_likelihood(posterior, x, n, direction, resultant):
    b, c = (
        np.concatenate(posterior[name].to_numpy())[::20, :, None] for name in ("b_mu", "b_kappa")
    )
    mu, kappa = b[:, 0] + b[:, 1] * x, np.logaddexp(0, c[:, 0] + c[:, 1] * x) + 1e-300
    along = resultant * np.cos(direction - mu) - n
    return (n * stats.vonmises.logpdf(0, kappa) + kappa * along).sum(axis=1)


def test_nodes_sum_polynomials_as_their_rows_do():
    rng = np.random.default_rng(0)
    sets, x = rng.permutation(np.repeat([0, 1, 2], [400, 5, 90])), rng.lognormal(size=495)
    n = rng.integers(1, 4, 495)
    rows = WeightedValues.of(sets, x, 1.0 * n, n * np.exp(1j * rng.normal(size=495)))
    few = rows.reduced(6)
    assert np.bincount(few.set).tolist() == [6, 5, 6]
    assert (sets[few.source] == few.set).all()
    for weights, degrees in ((lambda line: line.n, 12), (lambda line: line.resultant.imag, 6)):
        for degree in range(degrees):
            found, exact = (
                np.bincount(own.set, weights(own) * own.x**degree) for own in (few, rows)
            )
            assert found == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("table", STUDIES.values(), ids=list(STUDIES))
def test_the_nodes_of_a_fit_match_the_rows_across_its_posterior(table):
    model = us.Model(*SLOPE, data=table)
    fit = fit_quietly(model)
    count, nearby = read_fit(fit).record.nodes, partial(model._pilot.draws_nearby, model._design)
    candidates = model._pilot.shortcuts[0].candidates(nearby)
    data = by_cell(model._design, next(nodes for nodes in candidates if nodes.count == count), ())
    assert data["N_cells"] == count < 100
    cells = (data[f"cell_{name}"] for name in ("n", "direction", "resultant"))
    found = log_likelihood(fit.posterior, data["cell_X_mu"][:, 1], *cells)
    exact = log_likelihood(fit.posterior, table.x.to_numpy(), 1, table.heading.to_numpy(), 1)
    assert np.ptp(found - exact) < 0.01
    assert model.stan_data["N_cells"] == len(table)


def test_a_steep_slope_needs_no_more_nodes_than_a_gentle_one():
    models = (us.Model(*SLOPE, data=STUDIES[name]) for name in ("steep", "even"))
    steep, gentle = (NodeChoice(model._design, model._pilot).nodes.count for model in models)
    assert steep <= gentle + 1 <= 9


def test_animals_that_each_keep_to_a_short_stretch_still_get_nodes():
    rng, animal = np.random.default_rng(1), np.arange(6000) % 60
    x = rng.normal(size=60)[animal] + rng.uniform(-0.02, 0.02, 6000)
    table = {"heading": rng.vonmises(0.5 * x, 5), "x": x, "animal": animal}
    model = us.Model("heading ~ x + (1 | animal)", data=table)
    assert len(NodeChoice(model._design, model._pilot).nodes.points) < 600


def test_nodes_that_fail_at_the_draws_give_way_to_the_exact_rows(monkeypatch):
    table = STUDIES["steep"][:300]
    expected = us.summary(fit_quietly(us.Model(*SLOPE, data=table)))
    monkeypatch.setattr(AlongLine, "tolerance", np.inf)
    fit = fit_quietly(us.Model(*SLOPE, data=table))
    assert read_fit(fit).record.nodes is None
    assert (np.abs(wrap(us.summary(fit)["mean"] - expected["mean"])) < 0.15 * expected.sd).all()


@pytest.mark.parametrize("name", ["even", "large"])
def test_a_predictor_with_a_jump_gets_cells_of_its_own_and_no_nodes_between_them(name):
    model = us.Model("heading ~ I(x * (x > 0.3))", data=STUDIES[name])
    chosen = NodeChoice(model._design, model._pilot).nodes.points.matrices.X["mu"][:, 1]
    assert np.isin(chosen, model.stan_data["cell_X_mu"][:, 1]).all()


@pytest.mark.parametrize(
    ("term", "spread", "mu"),
    [
        ("harmonic(x, period=24)", lambda u: 1440 * u, lambda x: 1.2 * np.sin(2 * np.pi * x / 24)),
        ("offset(x / 4)", lambda u: 2880 * u, lambda x: x / 4),
        ("log(x)", lambda u: np.exp(2.5 * stats.norm.ppf(u)), lambda x: 0.5 * np.log(x)),
        ("I(x + sin(500 * x) / 10)", lambda u: 4 * u, lambda x: 3 * x + 0.3 * np.sin(500 * x)),
    ],
)
def test_a_term_that_bends_fast_leaves_the_pilots_kappa_right(term, spread, mu):
    rng = np.random.default_rng(0)
    x = spread(rng.random(3000))
    model = us.Model(f"heading ~ {term}", data={"x": x, "heading": rng.vonmises(1 + mu(x), 50)})
    assert model._pilot.coefficients["kappa"].centre == pytest.approx([50], rel=0.1)
