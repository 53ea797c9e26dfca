"""Cubature: some of the cells, weighted to give the likelihood of them all near the peak.

Over the small region that a large table leaves open, the cells' log likelihoods span only a few
hundred functions of the coefficients. So a few hundred cells can match their sum, however many
predictors there are. The weights are positive, so the result is still a table of headings.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.compression.shortcut import ACCEPTING, Nearby, Nodes, Shortcut
from unwrap_stan.compression.survey import Survey, sample_by_size
from unwrap_stan.design.design import Design
from unwrap_stan.design.points import Points
from unwrap_stan.forward.blocks import take_draws
from unwrap_stan.forward.parameters import Draws, count_draws

# How many draws the weights are fitted at. The time that takes grows with the cube of the number.
_LEAST_DRAWS, _MOST_DRAWS = 100, 1700
_GROWTH = 1.7
FITTING_WIDTH = 1.5

# For each of those draws, this many cells are offered, and at most this many are kept.
_OFFERED_PER_DRAW, _KEPT_PER_DRAW = 3, 0.55
# With few draws, more are cheap to offer, and rare conditions and outliers need them.
_LEAST_OFFERED = 1700
_DRAWS_FOR_INFLUENCE = 10


def can_weigh_cells(design: Design) -> bool:
    """Whether the model has few enough unknowns, and the table enough cells."""
    return design.likelihood.is_sum_over_cells and not design.effects and bool(_draw_counts(design))


def _draw_counts(design: Design) -> list[int]:
    unknowns = sum(len(predictor.coding) for predictor in design.predictors.values())
    return draw_counts(unknowns, len(design.cells))


def draw_counts(unknowns: int, cells: int) -> list[int]:
    """The numbers of draws to try in turn, of which there are none if the cells are too few."""
    counts = [int(max(_LEAST_DRAWS, 4 * unknowns**2) * _GROWTH**k) for k in range(4)]
    return [count for count in counts if count <= min(_MOST_DRAWS, cells / 2)]


class Cubature(Shortcut):
    tolerance, widening = ACCEPTING / 2, 1.3

    def candidates(self, nearby: Nearby) -> Iterator[Nodes]:
        counts = _draw_counts(self.design)
        # The first draws are left for the caller, whose test must be on unseen ones.
        unseen = self.affordable_draws()
        draws = take_draws(nearby(unseen + counts[-1], FITTING_WIDTH), slice(unseen, None))
        if survey := Survey.of(self.design, self.exact):
            sample = survey.calibrated(nearby(1, 0))
            from_sample = self._fitted(sample, draws, counts)
            yield from islice(from_sample, 1)
            # More cells can help only if the fault was not the sample's.
            if np.ptp(self.errors(sample, take_draws(draws, slice(unseen)))) < self.tolerance / 2:
                yield from from_sample
                return
        yield from self._fitted(self.exact, draws, counts)

    def _fitted(self, source: Points, draws: Draws, counts: list[int]) -> Iterator[Nodes]:
        """Cells of the source that match it, at each of these numbers of the draws."""
        totals = np.zeros(0)
        for count in counts:
            fresh = take_draws(draws, slice(len(totals), count))
            totals = np.append(totals, self.log_likelihood(source, fresh))
            factors = cubature_factors(self, source, take_draws(draws, slice(count)), totals)
            if factors.any():
                kept = source.take(factors > 0).weighted(factors[factors > 0])
                yield Nodes(len(kept), kept)


def cubature_factors(
    shortcut: Shortcut, points: Points, draws: Draws, totals: Array | None = None
) -> Array:
    """For each point, and zero for most, so that they match the points' `totals` at these draws.

    They are all zero if none were found.
    """
    most = max(_OFFERED_PER_DRAW * count_draws(draws), _LEAST_OFFERED)
    if len(points) <= most:
        parts = shortcut.by_point(points, draws)
        return matching_factors(parts, parts.sum(axis=1))
    first = take_draws(draws, slice(_DRAWS_FOR_INFLUENCE))
    offered, weights = sample_by_size(influence_of(shortcut.by_point(points, first)), most)
    parts = shortcut.by_point(points.take(offered).weighted(weights), draws)
    totals = shortcut.log_likelihood(points, draws) if totals is None else totals
    factors = np.zeros(len(points))
    factors[offered] = weights * matching_factors(parts, totals)
    return factors


def influence_of(parts: Array) -> Array:
    """How much each column varies over the draws, plus a little so that none is passed over."""
    spread = parts.std(axis=0)
    return spread + spread.mean() / 5 + 1e-300


def matching_factors(parts: Array, totals: Array) -> Array:
    """Factors for the columns, few and positive, whose sum varies as the totals do."""
    from scipy.optimize import nnls  # slow to import

    parts, totals = parts - parts.mean(axis=0), totals - totals.mean()
    most, factors = int(_KEPT_PER_DRAW * len(parts)), np.zeros(parts.shape[1])
    variances, patterns = (x[..., -most:] for x in np.linalg.eigh(parts @ parts.T))
    is_real = variances > 1e-13 * variances[-1]
    if not is_real.any():
        return factors
    # On one scale the solver is quicker. The faintest patterns stay small, or it would spoil the
    # rest to match what only the cells that were not offered can.
    patterns = patterns[:, is_real] / np.sqrt(variances[is_real] + 1e-8 * variances[-1])
    columns = patterns.T @ parts
    lengths = np.linalg.norm(columns, axis=0) + 1e-100
    with suppress(RuntimeError):  # It did not settle.
        factors = nnls(columns / lengths, patterns.T @ totals, maxiter=30 * most)[0] / lengths
        # The cells are chosen. Their factors can now answer to the patterns that were left out.
        if (is_kept := factors > 0).any():
            factors[is_kept] = nnls(parts[:, is_kept], totals, maxiter=30 * most)[0]
    return factors
