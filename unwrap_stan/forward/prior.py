"""Draws from a model's priors, made without Stan."""

from collections.abc import Collection

import numpy as np
from scipy.special import log_expit

from unwrap_stan.circular import Array
from unwrap_stan.design.design import Design, Predictor
from unwrap_stan.design.priors import TIE, Assigned, Floor, Priors, mean_row
from unwrap_stan.forward.parameters import draw_effects

_SWEEPS = 40


def prior_draws(
    design: Design,
    priors: Priors,
    count: int,
    groupings: Collection[str],
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Every population variable, and the levels' own effects in these groupings."""
    sampler, draws = _Sampler(count, design.spec.family.folds, rng), {}
    for name, predictor in design.predictors.items():
        if len(predictor.coding):
            draws[f"b_{name}"] = sampler.coefficients(predictor, priors)
    if priors.tied:
        sampler.tie(design, priors.tied, draws)
    for effects in design.effects:
        name = effects.name
        draws[f"sd_{name}"] = sampler.independent(priors.of[f"sd_{name}"])
        if effects.is_correlated:
            shape = priors.of[f"cor_{name}"][0].prior.numbers[0]
            draws[f"cor_{name}"] = sampler.correlations(len(effects.coding), shape)
    for effects in design.effects:
        if effects.grouping.name in groupings:
            levels = len(effects.grouping)
            draws[f"r_{effects.name}"] = draw_effects(effects.name, draws, levels, rng)
    return draws


class _Sampler:
    """Makes `count` draws of each thing."""

    def __init__(self, count: int, folds: float, rng: np.random.Generator) -> None:
        self.count, self.folds, self.rng = count, folds, rng

    def coefficients(self, predictor: Predictor, priors: Priors) -> Array:
        assigned = priors.of[f"b_{predictor.name}"]
        uncentring = np.linalg.inv(priors.centring(predictor))
        centred = self.independent(assigned)
        if floor := priors.floors.get(predictor.name):
            self._apply_floor(centred, assigned, floor, floor.conditions @ uncentring)
        return centred @ uncentring.T

    def tie(self, design: Design, names: tuple[str, ...], draws: dict[str, Array]) -> None:
        """Move each draw by Metropolis steps that offer one kappa the coefficients of another draw.

        The density that they must follow is that of `alike_lpdf`.
        """
        nu, _, scale = TIE.numbers

        def log_tie(logs: Array) -> Array:
            spread = 2 * len(logs) * logs.var(axis=0) / (nu * scale**2)
            return -(nu + len(logs) - 1) / 2 * np.log1p(spread)

        kappas = [
            design.predictors[n].link.apply(draws[f"b_{n}"] @ mean_row(design, n)) for n in names
        ]
        logs, each = np.log(np.maximum(kappas, 1e-300)), np.arange(len(names))[:, None]
        taken = np.tile(np.arange(self.count), (len(names), 1))
        for _ in range(_SWEEPS):
            for k in range(len(names)):
                offered = np.where(each == k, self.rng.permutation(self.count), taken)
                gain = log_tie(logs[each, offered]) - log_tie(logs[each, taken])
                taken = np.where(gain > -self.rng.exponential(size=self.count), offered, taken)
        for name, own in zip(names, taken, strict=True):
            draws[f"b_{name}"] = draws[f"b_{name}"][own]

    def independent(self, assigned: tuple[Assigned, ...]) -> Array:
        return np.column_stack([self._one(each) for each in assigned])

    def correlations(self, size: int, shape: float) -> Array:
        """LKJ matrices by the onion method, which draws each row of the Cholesky factor."""
        root = np.tile(np.eye(size), (self.count, 1, 1))
        for row in range(1, size):
            explained = self.rng.beta(row / 2, shape + (size - 1 - row) / 2, (self.count, 1))
            way = self.rng.standard_normal((self.count, row))
            root[:, row, :row] = way * np.sqrt(explained / (way**2).sum(axis=1, keepdims=True))
            root[:, row, row] = np.sqrt(1 - explained[:, 0])
        return root @ root.swapaxes(1, 2)

    def _one(self, assigned: Assigned) -> Array:
        prior = assigned.prior
        if prior.family == "circular_uniform":
            return self.rng.uniform(-np.pi, np.pi, self.count)
        if prior.family == "von_mises":
            direction, kappa = prior.numbers
            return self.rng.vonmises(direction * self.folds, kappa, self.count) / self.folds
        # One draw from each of `count` equal slices has less noise than as many free ones.
        shares = (self.rng.permutation(self.count) + self.rng.random(self.count)) / self.count
        return prior.quantiles(list(shares), 0 if assigned.coefficient.kind == "sd" else -np.inf)

    def _apply_floor(
        self, values: Array, assigned: tuple[Assigned, ...], floor: Floor, conditions: Array
    ) -> None:
        """Move each draw by Metropolis steps that offer one coefficient a new prior value.

        Rejecting whole draws would be exact, but with many conditions it keeps almost none.
        """
        heights = conditions @ values.T - floor.limit
        log_floors = log_expit(heights)
        pool = self.independent(assigned)
        for _ in range(_SWEEPS):
            for k, column in enumerate(conditions.T):
                offered, moved = self.rng.permutation(pool[:, k]), np.flatnonzero(column)
                new_heights = heights[moved] + np.outer(column[moved], offered - values[:, k])
                new_floors = log_expit(new_heights)
                gain = floor.weight * (new_floors - log_floors[moved]).sum(axis=0)
                accepted = gain > -self.rng.exponential(size=self.count)
                values[accepted, k] = offered[accepted]
                heights[moved] = np.where(accepted, new_heights, heights[moved])
                log_floors[moved] = np.where(accepted, new_floors, log_floors[moved])
