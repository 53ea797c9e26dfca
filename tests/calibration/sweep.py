"""Simulated studies across the range of real ones, each fitted with default settings."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import i0e, i1e
from scipy.stats import random_correlation
from studies import CROSSED, GLM, GLMM, INTERCEPTS, SLOPE, fit_quietly, wrap

import unwrap_stan as us


@dataclass
class Study:
    """`truth` is by summary row. `is_clear` says, before any fit, that no warning is due."""

    kind: str
    formulas: tuple
    table: pd.DataFrame
    truth: dict
    is_clear: bool
    links: dict = field(default_factory=dict)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def inverse_softplus(kappa):
    return kappa + np.log(-np.expm1(-kappa))


def direction_variance(kappa, n):
    return i0e(kappa) / (n * kappa * i1e(kappa))


def slope_study(rng):
    n = int(log_uniform(rng, 60, 400))
    origin, unit = [(0, 1), (2000, 8), (0.004, 0.001), (-50, 300)][rng.integers(4)]
    u = rng.uniform(-1.7, 1.7, n) if rng.random() < 0.7 else rng.standard_normal(n)
    kappa = log_uniform(rng, 1.5, 5000)
    slope = rng.normal(0, 0.7) if rng.random() < 0.5 else rng.uniform(-7, 7)
    centre, eta, rise = (
        rng.uniform(-np.pi, np.pi),
        inverse_softplus(kappa),
        rng.normal(0, 0.1 * kappa),
    )
    heading = rng.vonmises(centre + slope * u, np.logaddexp(0, eta + rise * u))
    truth = {
        "b_mu[Intercept]": centre - slope * origin / unit,
        "b_mu[x]": slope / unit,
        "b_kappa[Intercept]": eta - rise * origin / unit,
        "b_kappa[x]": rise / unit,
    }
    return Study(
        "slope", SLOPE, pd.DataFrame({"heading": heading, "x": origin + unit * u}), truth, True
    )


def cue_design(rng, animals, conditions):
    """Animal and condition by row. Half the designs are unbalanced, with some cells empty."""
    rows = int(
        log_uniform(rng, 3, 6 if animals > 100 else 30)
        if animals > 1
        else log_uniform(rng, 15, 300)
    )
    sizes = np.full((animals, conditions), rows)
    if rng.random() < 0.5:
        sizes = 1 + rng.poisson(rows * rng.gamma(2, 0.5, sizes.shape)) + 5 * (animals == 1)
        sizes[2:] *= rng.random(sizes[2:].shape) > 0.15
        sizes[:2] += 2
    return np.repeat(np.indices(sizes.shape).reshape(2, -1), sizes.ravel(), axis=1)


def group_sd(rng):
    kinds = [0, np.radians(1), log_uniform(rng, 0.05, 1), rng.uniform(1.2, 2.5)]
    return rng.choice(kinds, p=[0.15, 0.1, 0.6, 0.15])


def cue_study(rng, kind):
    formulas = {"glm": GLM, "intercepts": INTERCEPTS, "crossed": CROSSED, "glmm": GLMM}[kind]
    conditions = rng.choice([2, 3, 6], p=[0.8, 0.12, 0.08])
    animals = rng.choice([2, 4, 8, 15, 30, 60, 500], p=[0.08, 0.1, 0.22, 0.28, 0.2, 0.1, 0.02])
    animals = {"glm": 1, "crossed": max(8, min(animals, 60))}.get(kind, animals)
    animals = min(animals, 30) if conditions == 6 else animals
    animal, cue = cue_design(rng, animals, conditions)
    X = np.column_stack([np.ones(len(cue)), *(cue == c for c in range(1, conditions))])
    terms = ["Intercept", *(f"cue[T.c{c}]" for c in range(1, conditions))]
    table = pd.DataFrame({"cue": [f"c{c}" for c in cue], "animal": animal})

    def named(variable, values):
        return {f"{variable}[{term}]": value for term, value in zip(terms, values, strict=False)}

    b_mu = rng.uniform(-np.pi, np.pi, conditions)
    b_mu[0] = np.pi if rng.random() < 0.2 else b_mu[0]
    b_mu[1] = np.pi if rng.random() < 0.2 else b_mu[1]
    truth, mu, between = named("b_mu", b_mu), X @ b_mu, 0.0
    if kind != "glm":
        size = conditions if kind == "glmm" else 1
        sd = np.array([group_sd(rng), *(min(group_sd(rng), 1) for _ in range(size - 1))])
        cor = np.eye(1)
        if size > 1:
            cor = random_correlation.rvs(size * rng.dirichlet(np.full(size, 3)), rng, tol=1e-9)
            pairs = zip(*np.triu_indices(size, 1), strict=True)
            truth |= {
                f"cor_mu_animal[{terms[j]}, {terms[k]}]": cor[j, k]
                for j, k in pairs
                if sd[j] * sd[k]
            }
        r = rng.multivariate_normal(np.zeros(size), cor, animals) * sd
        mu, between = mu + (X[:, :size] * r[animal]).sum(axis=1), sd[0] + sd[1:].max(initial=0)
        truth |= named("sd_mu_animal", sd)
    between_variance = np.sinh(between**2) / animals
    if kind == "crossed":
        sites, sd_site = rng.integers(4, 8), min(group_sd(rng), 0.7)
        table["site"] = animal % sites if rng.random() < 0.5 else rng.integers(sites, size=len(cue))
        mu = mu + rng.normal(0, sd_site, sites)[table.site]
        truth["sd_mu_site[Intercept]"] = sd_site
        between_variance += 2 * sd_site**2 / sites

    kappas = log_uniform(rng, 0.3, 5000) * log_uniform(rng, 0.5, 2, conditions)
    if rng.random() < 0.1:
        kappas[rng.permutation(conditions)[:2]] = 2, 200
    is_log = kind in ("glm", "glmm") and rng.random() < 0.3
    eta = (np.log if is_log else inverse_softplus)(kappas.clip(0.3, 5000))
    truth |= named("b_kappa", [eta[0], *(eta[1:] - eta[0])])
    eta = eta[cue]
    if kind == "glmm":
        sd_kappa = rng.choice([0, 0.15, 0.3]) * (1.5 if is_log else kappas.min())
        eta = eta + rng.normal(0, sd_kappa, animals)[animal]
        truth["sd_kappa_animal[Intercept]"] = sd_kappa
    table["heading"] = rng.vonmises(mu, np.exp(eta) if is_log else np.logaddexp(0, eta))

    # A direction is in real doubt with a standard error above 20 degrees, or very few animals.
    variance = between_variance + direction_variance(kappas, np.bincount(cue)).max()
    is_clear = variance < np.radians(20) ** 2 and animals != 2
    return Study(kind, formulas, table, truth, is_clear, {"kappa": "log"} if is_log else {})


def uniform_study(rng):
    n = int(log_uniform(rng, 40, 600))
    table = pd.DataFrame({"heading": rng.uniform(-np.pi, np.pi, n), "cue": np.arange(n) % 2})
    return Study("uniform", GLM, table, {}, is_clear=False)


def draw_study(seed):
    rng = np.random.default_rng([2027, seed])
    kinds = {
        "glm": 0.17,
        "slope": 0.15,
        "intercepts": 0.17,
        "crossed": 0.1,
        "glmm": 0.37,
        "uniform": 0.04,
    }
    kind = rng.choice(list(kinds), p=list(kinds.values()))
    if kind in ("slope", "uniform"):
        return slope_study(rng) if kind == "slope" else uniform_study(rng)
    return cue_study(rng, str(kind))


def run_study(seed):
    """One row for each population parameter, beside the verdicts on the whole study."""
    study = draw_study(seed)
    fit = fit_quietly(us.Model(*study.formulas, data=study.table, links=study.links), seed=seed)
    rows = us.summary(fit).assign(truth=pd.Series(study.truth, dtype=float))
    is_angle = rows.index.str.startswith("b_mu") & (rows.index != "b_mu[x]")
    on_arc = (rows.truth - rows.lower) % (2 * np.pi) <= (rows.upper - rows.lower) % (2 * np.pi)
    error = rows["mean"] - rows.truth
    kappas = np.logaddexp(0, fit.posterior["b_kappa"].to_numpy().cumsum(axis=-1))
    resultants = np.quantile(i1e(kappas) / i0e(kappas), 0.975, axis=(0, 1))
    return rows.assign(
        covered=np.where(is_angle, on_arc, rows.truth.between(rows.lower, rows.upper)),
        miss=np.abs(np.where(is_angle, wrap(error), error)) / rows.sd,
        is_zero=rows.index.str.startswith("sd_") & (rows.truth == 0),
        seed=seed,
        kind=study.kind,
        is_clear=study.is_clear,
        problems=" ".join(problem.name for problem in us.diagnose(fit)),
        uniform_limit=resultants.max() * np.sqrt(len(study.table) / 2)
        if not study.truth
        else np.nan,
    )
