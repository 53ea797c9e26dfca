"""A component: one density about one centre. A family that is no mixture has just one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.likelihood.centres import Centre
from unwrap_stan.likelihood.densities import Density
from unwrap_stan.likelihood.observed import Observed, Score
from unwrap_stan.likelihood.recording import Recording
from unwrap_stan.likelihood.values import Kind, Values


@dataclass(frozen=True)
class Component:
    """`shape` names the density's parameters after kappa, and `log_odds` its weight's.

    In a mixture, the component with no log odds is the one that the others are weighed against.
    A component's probability is reported under the name `share`.
    """

    name: str
    density: Density
    centre: Centre
    shape: tuple[str, ...] = ()
    log_odds: str | None = None
    share: str | None = None

    @property
    def parameters(self) -> Mapping[str, Kind]:
        """All but its weight's."""
        shape = dict(zip(self.shape, self.density.shape.values(), strict=True))
        return {**self.centre.parameters, **shape}

    @property
    def spread(self) -> list[str]:
        """The parameters that settle how far its headings stray from their mode."""
        return [*self.centre.spread, *self.shape]

    @property
    def words(self) -> str:
        return self.density.label + self.centre.words + "".join(f" and {n}" for n in self.shape)

    @property
    def settled(self) -> Component:
        """As it would be with no pull from a previous heading."""
        return replace(self, centre=self.centre.settled)

    def log_density(self, observed: Observed, values: Values, recording: Recording) -> Array:
        """For each set, the mean over its headings."""
        direction, *parameters = self.located(values)
        return recording.log_density(self.density, self._vectors(observed), direction, parameters)

    def scores(self, observed: Observed, values: Values, recording: Recording) -> dict[str, Score]:
        """For each set, the sums over its headings."""
        if not self.density.has_mode:
            return {}
        (direction, *parameters), n = self.located(values), observed.n
        pull, *gradients = recording.slopes(
            self.density, self._vectors(observed), direction, parameters
        )
        on_direction, *on_parameters = self.density.information(*parameters)
        curvature = self.density.efficiency(*parameters) * pull.real
        on_mode = Score(n * pull.imag, n * on_direction, n * (curvature + 1j * pull.imag))
        on_kappa, *on_shape = (
            Score(n * gradient, n * information)
            for gradient, information in zip(gradients, on_parameters, strict=True)
        )
        shape = dict(zip(self.shape, on_shape, strict=True))
        return self.centre.scores(values, on_mode, on_kappa) | shape

    def sideways(self, observed: Observed, values: Values, recording: Recording) -> Array:
        """How hard each heading pulls its mode to one side, near unit scale."""
        if not self.density.has_mode:
            return observed.resultant
        direction, *parameters = self.located(values)
        pull = next(recording.slopes(self.density, observed.resultant, direction, parameters))
        return pull.imag / np.sqrt(parameters[0] + 1e-300)

    def expected_vector(self, values: Values) -> Array:
        """The mean unit vector of a heading, given all that is known of its row."""
        direction, *parameters = self.located(values)
        return self.density.resultant_length(*parameters) * np.exp(1j * direction)

    def draw(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Headings, given all that is known of their rows."""
        direction, *parameters = self.located(values)
        return direction + self.density.random(shape, rng, *parameters)

    def resultant_length(self, values: Values) -> Array:
        """In the long run, as are the two below. It needs only the `spread` and the cues.

        It is below zero where cues repel the headings.
        """
        length = self.centre.scatter(self.density).resultant_length(*self._spread(values))
        return length * self.centre.settled.sense(values)

    def arc_probability(self, values: Values, start: float, length: float) -> Array:
        scatter, spread = self.centre.scatter(self.density), self._spread(values)
        first = start - self.centre.mode(values)
        return scatter.cdf(first + length, *spread) - scatter.cdf(first, *spread)

    def random(self, values: Values, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        deviations = self.centre.scatter(self.density).random(shape, rng, *self._spread(values))
        return self.centre.mode(values) + deviations

    def located(self, values: Values) -> tuple[Array, ...]:
        """The density's mode, and then all its parameters."""
        return *self.centre.locate(values), *(values[name] for name in self.shape)

    def _spread(self, values: Values) -> list[Array]:
        return [*self.centre.strengths(values), *(values[name] for name in self.shape)]

    def _vectors(self, observed: Observed) -> Array:
        return observed.mean * self.centre.certainty(observed)
