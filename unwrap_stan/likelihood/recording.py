"""What a recorded value says about the heading behind it.

A recording sees a density only through its public methods, so it serves any of them. Its twin in
Stan is likelihoods/recording.jinja.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from unwrap_stan.angles import TAU, Array, wrap
from unwrap_stan.likelihood.densities import Density

# Gauss-Legendre places across a sector of width 1, and their shares. Stan is given the same.
PLACES, SHARES = (x / 2 for x in np.polynomial.legendre.leggauss(12))
# The largest kappa times squared width that those nodes can follow: within 1 part in 2,000 for a
# von Mises, and 1 in 40 for a wrapped Cauchy. The headings' SD is then an eleventh of a sector,
# and little could show that it is any less.
SHARPEST = 128


@dataclass(frozen=True)
class Recording:
    """Values of directions or of axes, which the density takes as exact.

    The values repeat `cycles` times in a turn, which is twice for axes. The likelihood multiplies
    every angle by that on the way in, so densities, centres and mixing see only directions.
    The methods that take `vectors` work on that inner circle too, as do the other fields.

    A `width` above zero is that of the sectors that the values were rounded to. One sector is
    centred on `origin`, unless the values lie on no common dial. Here the rounding is too fine to
    matter, so it bears only on simulated headings. Otherwise the recording is a `Sectors`.
    """

    cycles: int = 1
    width: float = 0
    origin: float | None = None

    is_averaged: ClassVar[bool] = False

    @property
    def period(self) -> float:
        return TAU / self.cycles

    @property
    def keeps_sums(self) -> bool:
        """Whether a density that is linear in the headings' vectors stays so once recorded."""
        return not self.is_averaged

    @property
    def largest_kappa(self) -> float:
        """The values cannot tell any larger kappa from this one."""
        return np.inf

    @property
    def resultant_notes(self) -> list[str]:
        return ["resultants are of doubled angles"] * (self.cycles > 1)

    @property
    def sentences(self) -> list[str]:
        doubled = "An axis repeats every half turn, so the density takes its angles doubled."
        return [doubled] * (self.cycles > 1)

    def log_density(
        self, density: Density, vectors: Array, direction: Array, parameters: Sequence[Array]
    ) -> Array:
        """Per radian, of one value with each of these vectors, about a mode at `direction`."""
        # Trigonometry is the costly part, and with many draws this needs half as much.
        if np.size(direction) > 4 * np.size(vectors):
            closeness = np.abs(vectors) * np.cos(direction - np.angle(vectors)) - 1
        else:
            closeness = vectors.real * np.cos(direction) + vectors.imag * np.sin(direction) - 1
        return density.log_density(closeness, *parameters)

    def slopes(
        self, density: Density, vectors: Array, direction: Array, parameters: Sequence[Array]
    ) -> Iterator[Array]:
        """The derivatives of `log_density`: its pull on the direction, then one for each parameter.

        The pull is a vector that is seen from the direction. Its imaginary part is the derivative.
        """
        seen = vectors * np.exp(-1j * direction)
        slopes = density.slopes(seen.real - 1, *parameters)
        yield next(slopes) * seen
        yield from slopes

    def record(self, headings: Array, rng: np.random.Generator) -> Array:
        """The values that would be written down for these headings on the inner circle."""
        if self.width and self.origin is None:
            headings = headings + self.width * rng.uniform(-0.5, 0.5, headings.shape)
        elif self.width:
            headings = self.origin + self.width * np.round((headings - self.origin) / self.width)
        if self.cycles == 1:
            return wrap(headings)
        whole_turns = rng.integers(self.cycles, size=headings.shape)
        return wrap((wrap(headings) + TAU * whole_turns) / self.cycles)

    def scores_like(self, other: Recording) -> bool:
        """Whether the two give densities of the same events, which can then be compared."""
        widths = self.width / self.cycles, other.width / other.cycles
        return not (self.is_averaged or other.is_averaged) or bool(np.isclose(*widths, rtol=1e-3))


@dataclass(frozen=True)
class Sectors(Recording):
    """Each value stands for the sector round it, over which the density is averaged.

    The result is still per radian, so it tends to the exact one as the sectors narrow.
    """

    is_averaged = True

    @property
    def largest_kappa(self) -> float:
        return SHARPEST / self.width**2

    @property
    def sentences(self) -> list[str]:
        rounded = "Each is rounded to a sector, over which its density is averaged."
        return [*super().sentences, rounded]

    def log_density(
        self, density: Density, vectors: Array, direction: Array, parameters: Sequence[Array]
    ) -> Array:
        if not density.has_mode:
            return super().log_density(density, vectors, direction, parameters)
        parameters = self._capped(parameters)
        terms = (term for _, term in self._nodes(density, vectors, direction, parameters))
        return reduce(np.logaddexp, terms) + density.log_peak(*parameters)

    def slopes(
        self, density: Density, vectors: Array, direction: Array, parameters: Sequence[Array]
    ) -> Iterator[Array]:
        capped = self._capped(parameters)
        nodes = (np.broadcast_arrays(*x) for x in self._nodes(density, vectors, direction, capped))
        seen, terms = map(np.stack, zip(*nodes, strict=True))
        shares = softmax(terms, axis=0)
        slopes = density.slopes(seen.real - 1, *capped)
        yield (shares * next(slopes) * seen).sum(0)
        yield (shares * next(slopes)).sum(0) * (parameters[0] < self.largest_kappa)
        yield from ((shares * on_shape).sum(0) for on_shape in slopes)

    def _capped(self, parameters: Sequence[Array]) -> list[Array]:
        return [np.minimum(parameters[0], self.largest_kappa), *parameters[1:]]

    def _nodes(
        self, density: Density, vectors: Array, direction: Array, parameters: Sequence[Array]
    ) -> Iterator[tuple[Array, Array]]:
        """Each node's vector as seen from the mode, and the log of its share times its kernel."""
        centre = vectors * np.exp(-1j * direction)
        for place, share in zip(PLACES, SHARES, strict=True):
            seen = centre * np.exp(1j * self.width * place)
            yield seen, np.log(share) + density.log_kernel(seen.real - 1, *parameters)
