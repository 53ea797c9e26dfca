"""A fit as the package sees it: the design, the priors, the draws and the record of the run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from unwrap_stan.circular import Array, near_mean
from unwrap_stan.design.coefficients import Coefficient
from unwrap_stan.design.design import Design
from unwrap_stan.design.priors import Priors
from unwrap_stan.forward.parameters import Draws
from unwrap_stan.spec.units import Units


@dataclass(frozen=True)
class Record:
    """How the draws were made. Every field is a plain value that JSON can hold.

    `peaks` are the pilot's, highest first, each with its `share` of the mass and its `b`.
    `omitted_turns` is, by group term, the error that the wrapped normal's sum left.
    `edit` is None for a generated program, and otherwise the verdict on the user's file.
    """

    program: str
    cache_key: str
    versions: Mapping[str, str]
    seed: int
    data_hash: str
    sampler: Mapping[str, Any]
    max_treedepth: int
    prior_only: bool
    peaks: list[dict[str, Any]]
    omitted_turns: Mapping[str, float]
    edit: Mapping[str, Any] | None = None

    @property
    def has_models_likelihood(self) -> bool:
        return self.edit is None or self.edit["same_likelihood"]


@dataclass(frozen=True)
class Fitted:
    design: Design
    priors: Priors
    record: Record
    posterior: xr.Dataset
    sample_stats: xr.Dataset

    @cached_property
    def draws(self) -> Draws:
        """Every variable, with the chains laid end to end."""
        by_chain = {str(name): self.by_chain(str(name)) for name in self.posterior.data_vars}
        return {
            name: x.reshape(x.shape[0] * x.shape[1], *x.shape[2:]) for name, x in by_chain.items()
        }

    def by_chain(self, variable: str) -> Array:
        return self.posterior[variable].transpose("chain", "draw", ...).to_numpy()

    def some_draws(self, most: int) -> Draws:
        """At most this many, evenly spaced."""
        return {name: x[:: -(-len(x) // most)] for name, x in self.draws.items()}

    def coefficient_draws(self, coefficients: list[Coefficient]) -> Array:
        """As chain by draw by coefficient. Angles lie within half a turn of their mean."""
        variables = {name: self.by_chain(name) for name in {c.variable for c in coefficients}}
        draws = np.empty(
            (self.posterior.sizes["chain"], self.posterior.sizes["draw"], len(coefficients))
        )
        for k, c in enumerate(coefficients):
            own = variables[c.variable][:, :, *c.index]
            draws[..., k] = near_mean(own, axis=(0, 1)) if c.measure.is_circular else own
        return draws

    def units(self, asked: str | float | None) -> Units:
        """The units to report in."""
        return self.design.spec.units if asked is None else Units.of(asked)
