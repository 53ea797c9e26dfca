"""A quadratic approximation to one fold's log likelihood, from which to propose its effects.

It is made once, in the linear predictors, which the fold's own headings hold in place whatever the
population's coefficients are. It bears only on the noise of the integral, not on its value.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unwrap_stan import circular
from unwrap_stan.circular import Array, near_mean, wrap
from unwrap_stan.forward.families import density_of
from unwrap_stan.results.comparison.own_effects import Given
from unwrap_stan.spec.links import Kind

_STEP = 1e-5


@dataclass(frozen=True)
class Quadratic:
    """Posterior means of `u`, and by cell of the predictors and the log likelihood's derivatives.

    A direction's `centre` is the direction itself. `curvature` is minus the second derivative.
    """

    u: Array
    centre: Mapping[str, Array]
    gradient: Mapping[str, Array]
    curvature: Mapping[tuple[str, str], Array]

    @classmethod
    def around(cls, given: Given) -> "Quadratic":
        names, predictors = list(given.fold.Z), given.predictors(given.u)
        values, gradients = given.values(predictors), _gradients(given, predictors)
        centre, curvature = {}, {}
        for name in names:
            is_direction = given.fold.design.predictors[name].link.kind is Kind.DIRECTION
            eta = predictors[name]
            centre[name] = circular.mean(values[name], 0) if is_direction else eta.mean(axis=0)
            # Expected information would misjudge the very animals that the model fits worst.
            moved = _gradients(given, predictors | {name: eta + _STEP})
            for other in names:
                curvature[name, other] = (gradients[other] - moved[other]).mean(axis=0) / _STEP
        gradient = {name: gradients[name].mean(axis=0) for name in names}
        return cls(given.u.mean(axis=0), centre, gradient, curvature)

    def information(self, Z: Mapping[str, Array]) -> Array:
        """The curvature in `u`, with none that is negative."""
        whole = sum(Z[a] * bend @ Z[b].T for (a, b), bend in self.curvature.items())
        sizes, axes = np.linalg.eigh(whole)
        return axes * np.maximum(sizes, 0) @ axes.T

    def follow(self, given: Given, inverses: Mapping[str, Array]) -> tuple[Array, Array]:
        """For each draw, the `u` that comes nearest to the centre, and the gradient there."""
        Z, predictors = given.fold.Z, given.predictors(self.u)
        u, gaps = np.tile(self.u, (len(given.u), 1)), {}
        for name, centre in self.centre.items():
            link, unbent = given.fold.design.predictors[name].link, given.anchors[name]
            wanted = unbent + link.invert(centre - unbent) if link.anchored else centre
            gap = wanted - predictors[name]
            # Cells that move together by about half a turn must all go round the same way.
            step = (near_mean(gap, axis=1) if link.is_periodic else gap) @ inverses[name]
            u, gap = u + step, gap - step @ Z[name]
            gaps[name] = wrap(gap) if link.is_periodic else gap
        gradient = sum(self.gradient[name] @ Z[name].T for name in Z) + np.zeros_like(u)
        for a, b in itertools.product(Z, Z):
            gradient += gaps[a] * self.curvature[a, b] @ Z[b].T
        return u, gradient


def _gradients(given: Given, predictors: Mapping[str, Array]) -> dict[str, Array]:
    """Of each cell's log likelihood, in the linear predictors."""
    design = given.fold.design
    scores = density_of(design.spec.family).scores(given.fold.observed, given.values(predictors))
    return {
        name: scores[name].gradient
        * design.predictors[name].link.slope(predictors[name] - given.anchors[name])
        for name in given.fold.Z
    }
