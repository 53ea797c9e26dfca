"""Simulation-based calibration: where a truth drawn from the prior ranks among the draws."""

import numpy as np
import pandas as pd
from studies import GLMM, SLOPE, fit_quietly, wrap

import unwrap_stan as us

KEPT_DRAWS = 200
KAPPA_PRIORS = {"b_kappa": "normal(0, 1)", "b_kappa[Intercept]": "normal(3, 2)"}


def glm_round(rng):
    x = np.linspace(-1, 2, 25)
    truth = {
        "b_mu": np.array([rng.uniform(-np.pi, np.pi), rng.normal(0, 0.7)]),
        "b_kappa": rng.normal([3, 0], [2, 1]),
    }
    X = np.column_stack([np.ones(len(x)), x])
    heading = rng.vonmises(X @ truth["b_mu"], np.logaddexp(0, X @ truth["b_kappa"]))
    priors = KAPPA_PRIORS | {"b_mu[x]": "normal(0, 0.7)"}
    return us.Model(*SLOPE, data=pd.DataFrame({"heading": heading, "x": x}), priors=priors), truth


def glmm_round(rng):
    animal, cue, _ = np.indices((10, 2, 6)).reshape(3, -1)
    sd, rho, sd_kappa = (
        np.abs(rng.normal(0, 1, 2)),
        2 * rng.beta(2, 2) - 1,
        np.abs(rng.normal(0, 1, 1)),
    )
    correlation = np.array([[1, rho], [rho, 1]])
    truth = {
        "b_mu": rng.uniform(-np.pi, np.pi, 2),
        "b_kappa": rng.normal([3, 0], [2, 1]),
        "sd_mu_animal": sd,
        "cor_mu_animal": correlation,
        "sd_kappa_animal": sd_kappa,
        "r_mu_animal": rng.multivariate_normal([0, 0], correlation * np.outer(sd, sd), 10),
        "r_kappa_animal": rng.normal(0, sd_kappa, (10, 1)),
    }
    X = np.column_stack([np.ones(len(cue)), cue])
    mu = (X * (truth["b_mu"] + truth["r_mu_animal"][animal])).sum(axis=1)
    kappa = np.logaddexp(0, X @ truth["b_kappa"] + truth["r_kappa_animal"][animal, 0])
    table = pd.DataFrame({"heading": rng.vonmises(mu, kappa), "cue": cue, "animal": animal})
    priors = KAPPA_PRIORS | {"sd_mu_animal": "normal(0, 1)", "sd_kappa_animal": "normal(0, 1)"}
    return us.Model(*GLMM, data=table, priors=priors), truth


def quantities(values, table):
    """Angles are measured from the data's own directions, which a posterior that ignored the
    data would not survive. So is the fit of the whole model."""
    b, c = values["b_mu"], values["b_kappa"]
    second = table.x.to_numpy() if "x" in table else table.cue.to_numpy()
    X, vectors = (
        np.column_stack([np.ones(len(table)), second]),
        np.exp(1j * table.heading.to_numpy()),
    )
    mu, eta = b @ X.T, c @ X.T
    found = {"b_kappa[0]": c[:, 0], "b_kappa[1]": c[:, 1], "b_mu[1]": b[:, 1]}
    found["b_mu[0]"] = wrap(b[:, 0] - np.angle(vectors[np.abs(second) < 0.6].sum()))
    if "animal" in table:
        r, s = values["r_mu_animal"], values["r_kappa_animal"]
        mu, eta = mu + (r[:, table.animal] * X).sum(axis=2), eta + s[:, table.animal, 0]
        found |= {
            "b_mu[1]": wrap(
                b[:, 1] - np.angle(vectors[second == 1].sum() / vectors[second == 0].sum())
            ),
            "sd_mu[0]": values["sd_mu_animal"][:, 0],
            "sd_mu[1]": values["sd_mu_animal"][:, 1],
            "cor_mu": values["cor_mu_animal"][:, 0, 1],
            "sd_kappa": values["sd_kappa_animal"][:, 0],
            "r_mu[0, 0]": wrap(r[:, 0, 0]),
            "r_kappa[0]": s[:, 0, 0],
        }
    kappa = np.logaddexp(0, eta)
    fit = kappa * np.cos(table.heading.to_numpy() - mu) - np.log(np.i0(kappa))
    return found | {"log likelihood": fit.sum(axis=1)}


def rank_round(make_round, seed):
    """Each quantity's rank, as a number that is uniform on (0, 1) if the posterior is right."""
    rng = np.random.default_rng([2027, seed])
    model, truth = make_round(rng)
    fit = fit_quietly(model, seed=seed)
    table = model._frame
    draws = {
        name: np.concatenate(fit.posterior[name].to_numpy())[:: 4000 // KEPT_DRAWS]
        for name in truth
    }
    true = quantities({name: value[None] for name, value in truth.items()}, table)
    return {
        name: ((drawn < true[name]).sum() + rng.random()) / (KEPT_DRAWS + 1)
        for name, drawn in quantities(draws, table).items()
    }
