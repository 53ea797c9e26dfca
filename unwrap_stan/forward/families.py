"""The NumPy twin of each family's likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import i0e

from unwrap_stan.circular import TAU, Array, kappa_to_resultant, resultant_slope, wrap
from unwrap_stan.design.design import Design
from unwrap_stan.spec.families import Family

Values = Mapping[str, Array]


@dataclass(frozen=True)
class Observed:
    """Sets of headings that share their parameters: the count and the sum of unit vectors."""

    n: Array
    resultant: Array

    @classmethod
    def by_row(cls, design: Design) -> "Observed":
        return cls(design.counts, design.counts * np.exp(1j * design.headings))

    @classmethod
    def by_cell(cls, design: Design) -> "Observed":
        return cls(design.cell_counts, design.cells.total(cls.by_row(design).resultant))


@dataclass(frozen=True)
class Score:
    """The log density's gradient in one parameter, and its expected information, by cell.

    For a direction, `pull` is the cell's resultant seen from that direction, times kappa.
    """

    gradient: Array
    information: Array
    pull: Array | None = None


class Density(Protocol):
    """`values` are the parameters, by cell or as draws by cells."""

    def log_density(self, observed: Observed, values: Values) -> Array: ...

    def scores(self, observed: Observed, values: Values) -> dict[str, Score]: ...

    def random(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> Array: ...

    def moment(self, values: Values) -> Array:
        """The expected unit vector of a heading, as a complex number."""

    def arc_probability(self, values: Values, start: float, length: float) -> Array:
        """The probability of the arc that runs for `length` in the positive sense."""


class VonMises:
    def log_density(self, observed: Observed, values: Values) -> Array:
        n, resultant, kappa = observed.n, observed.resultant, values["kappa"]
        along = np.abs(resultant) * np.cos(np.angle(resultant) - values["mu"])
        return kappa * (along - n) - n * np.log(TAU * i0e(kappa))

    def scores(self, observed: Observed, values: Values) -> dict[str, Score]:
        n, kappa = observed.n, values["kappa"]
        turned = observed.resultant * np.exp(-1j * values["mu"])
        expected = n * kappa_to_resultant(kappa)
        return {
            "mu": Score(kappa * turned.imag, kappa * expected, pull=kappa * turned),
            "kappa": Score(turned.real - expected, n * resultant_slope(kappa)),
        }

    def random(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return wrap(rng.vonmises(values["mu"], values["kappa"], shape))

    def moment(self, values: Values) -> Array:
        return kappa_to_resultant(values["kappa"]) * np.exp(1j * values["mu"])

    def arc_probability(self, values: Values, start: float, length: float) -> Array:
        from scipy.stats import vonmises  # slow to import

        # SciPy's CDF gains 1 with every turn, so a difference is right across the seam.
        first, kappa = start - values["mu"], np.maximum(values["kappa"], 1e-300)
        return vonmises.cdf(first + length, kappa) - vonmises.cdf(first, kappa)


class Uniform:
    def log_density(self, observed: Observed, values: Values) -> Array:
        return -observed.n * np.log(TAU)

    def scores(self, observed: Observed, values: Values) -> dict[str, Score]:
        return {}

    def random(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return rng.uniform(-np.pi, np.pi, shape)

    def moment(self, values: Values) -> Array:
        return np.zeros((), dtype=complex)

    def arc_probability(self, values: Values, start: float, length: float) -> Array:
        return np.array(length / TAU)


_DENSITIES: dict[str, Density] = {"von_mises": VonMises(), "uniform": Uniform()}


def density_of(family: Family) -> Density:
    return _DENSITIES[family.name]
