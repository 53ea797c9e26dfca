"""A fold's likelihood under each draw, with its own effects integrated out by importance sampling.

Leaving the fold out weights each draw by one over this likelihood, and one over an unbiased
estimate is biased. So the draw's own effects, which come from exactly the right distribution, are
counted among the samples. The reciprocal is then unbiased for any number of samples and any
proposal, even one that misses a mode, and a few samples are enough.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unwrap_stan.circular import Array, wrap
from unwrap_stan.errors import UnwrapError
from unwrap_stan.forward.blocks import blocks, take_draws
from unwrap_stan.results.comparison.own_effects import Fold, Given
from unwrap_stan.results.comparison.population import Population, squared_lengths
from unwrap_stan.results.comparison.psis import log_mean
from unwrap_stan.results.comparison.quadratic import Quadratic
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.results.prediction import count_samples

MOST_EFFECTS = 200
# Each is tried in turn, while the draws' own effects outweigh the proposed ones.
_SAMPLES = (6, 24, 96)


@dataclass(frozen=True)
class Marginal:
    """Two estimates of the log likelihood by draw: `held` to divide by, and `fresh` to average.

    `own_share` is the mean share of the weight that falls on the draws' own effects.
    """

    held: Array
    fresh: Array
    own_share: float

    @property
    def is_settled(self) -> bool:
        return self.own_share < 0.4


@dataclass(frozen=True)
class Integrator:
    fitted: Fitted
    rng: np.random.Generator

    @cached_property
    def populations(self) -> dict[str, Population]:
        return {e.name: Population.of(e, self.fitted.draws) for e in self.fitted.design.effects}

    def marginal(self, fold: Fold) -> Marginal:
        if not fold.size:
            return self.estimate(fold, None, 1)
        quadratic = self.approximate(fold)
        for samples in _SAMPLES:
            if (marginal := self.estimate(fold, quadratic, samples)).is_settled:
                break
        return marginal

    def approximate(self, fold: Fold) -> Quadratic:
        if fold.size > MOST_EFFECTS:
            raise UnwrapError(
                f"One of the groups to leave out has {fold.size:,} effects of its own, and the "
                f"limit is {MOST_EFFECTS}. Give by= a smaller group."
            )
        return Quadratic.around(fold.at(self.fitted.some_draws(50)))

    def estimate(self, fold: Fold, quadratic: Quadratic | None, samples: int) -> Marginal:
        """A fold with no effects of its own needs no quadratic, and its likelihood is exact."""
        count, cells = count_samples(self.fitted), len(fold.observed.n)
        if quadratic is None:
            givens = (fold.at(take_draws(self.fitted.draws, part)) for part in blocks(count, cells))
            exact = np.concatenate([given.log_likelihood(given.u) for given in givens])
            return Marginal(exact, exact, 0)
        log_weights = np.empty((count, samples))
        information = quadratic.information(fold.Z)
        inverses = {name: np.linalg.pinv(Z) for name, Z in fold.Z.items()}
        images = sum(
            len(t.levels) * len(self.populations[t.effects.name].shifts) for t in fold.terms
        )
        for part in blocks(count, samples * (cells + images) + fold.size**2):
            given = fold.at(take_draws(self.fitted.draws, part))
            start, gradient = quadratic.follow(given, inverses)
            mean, root = self._proposal(fold, part, start, gradient, information)
            log_weights[part] = self._log_weights(given, part, mean, root, samples)
        held = log_mean(log_weights)
        own_share = np.exp(log_weights[:, 0] - held).mean() / samples
        return Marginal(held, log_mean(log_weights[:, 1:]), own_share)

    def _proposal(
        self, fold: Fold, part: slice, start: Array, gradient: Array, information: Array
    ) -> tuple[Array, Array]:
        """By draw, the mean of the normal proposal and the Cholesky factor of its precision."""
        start, prior = start.copy(), np.zeros((len(start), fold.size, fold.size))
        for term in fold.terms:
            population = self.populations[term.effects.name]
            places = np.arange(fold.size)[term.place].reshape(len(term.levels), -1)
            start[:, places] = population.likeliest(start[:, places], part)
            prior[:, places[:, :, None], places[:, None]] = population.precision[part, None]
        precision, pull = prior + information, gradient[..., None] - prior @ start[..., None]
        return start + np.linalg.solve(precision, pull)[..., 0], np.linalg.cholesky(precision)

    def _log_weights(
        self, given: Given, part: slice, mean: Array, root: Array, samples: int
    ) -> Array:
        """As draws by samples, the first being the draw's own effects."""
        fold = given.fold
        # Angles are integrated over the one turn that is centred on the proposal.
        own = np.where(fold.is_angle, wrap(given.u - mean), given.u - mean)[:, None]
        noise = self.rng.standard_normal((len(mean), samples - 1, fold.size))
        steps = np.hstack([own, noise @ np.linalg.inv(root)])
        u, log_scale = mean[:, None] + steps, np.log(np.diagonal(root, axis1=1, axis2=2))
        log_weights = squared_lengths(steps @ root) / 2 - log_scale.sum(axis=1, keepdims=True)
        log_weights += given.log_likelihood(u.swapaxes(0, 1)).T
        for term in fold.terms:
            r = u[..., term.place].reshape(len(u), -1, len(term.effects.coding))
            by_level = self.populations[term.effects.name].log_density(r, part)
            log_weights += by_level.reshape(len(u), samples, -1).sum(axis=2)
        is_outside = (np.abs(steps[..., fold.is_angle]) > np.pi).any(axis=2)
        return np.where(is_outside, -np.inf, log_weights)
