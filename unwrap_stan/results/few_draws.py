"""Means over the draws for each row of a large table, from a few weighted draws.

Such a table leaves the posterior narrow, so each row's values are smooth functions of the draw,
and together they span few dimensions. Weights that give some rows' means then give the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.design.cells import distinct_rows
from unwrap_stan.design.design import Design
from unwrap_stan.forward.blocks import draws_from_the_edge_in
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.threads import THREADS, in_threads

# Up to this many distinct rows, each is given every draw.
_MOST_EXACT = 2000
# The numbers of draws to try in turn. Their weights are fitted on as many rows.
_COUNTS = (48, 128, 400)

# From some rows of the table to their results, which have the rows along a second axis.
type ByRow = Callable[[Array], Array]


def by_few_draws(
    fitted: Fitted, rows: Array, exact: ByRow, learn: Callable[[Array], ByRow | None]
) -> Array:
    """What `exact` gives for these rows, by a quicker way wherever that is sure of its result.

    `learn` makes the quicker way from some rows, with a draw for each of them. That way gives NaN
    as the first result of any row that it is unsure of.
    """
    results = np.full((len(exact(rows[:1])), len(rows)), np.nan)
    if len(rows) > _MOST_EXACT and fitted.draws:
        for batch in _sharing_effects(fitted.design, rows):
            for count in _COUNTS:
                left = batch[np.isnan(results[0, batch])]
                if 4 * count > min(len(left), fitted.sample_count):
                    break
                if quick := learn(rows[left[:: len(left) // count][:count]]):
                    results[:, left] = _in_parts(quick, rows[left])
    if (is_left := np.isnan(results[0])).any():
        results[:, is_left] = _in_parts(exact, rows[is_left])
    return results


def _in_parts(work: ByRow, rows: Array) -> Array:
    return np.hstack(in_threads(work, np.array_split(rows, min(THREADS, len(rows)))))


def _sharing_effects(design: Design, rows: Array) -> list[Array]:
    """Positions in `rows`, split by their levels. Each batch then depends on few coefficients."""
    levels = [level[design.cells.of_row[rows]] for level in design.matrices.level.values()]
    batch = distinct_rows(np.reshape(levels, (-1, len(rows))).T)
    return np.split(np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch))[:-1])


@dataclass(frozen=True)
class Rules:
    """Two ways to weight some draws. They share no draw, so each is a check on the other.

    `weights` is those draws by the two rules.
    """

    draws: Array
    weights: Array

    @classmethod
    def fitted_to(cls, functions: Array, count: int) -> Rules:
        """To give the mean of each line, which has a value for every draw."""
        draws, means = draws_from_the_edge_in(functions.T, count), functions.mean(axis=1)
        weights = np.zeros((count, 2))
        for rule in range(2):
            weights[rule::2, rule] = _weights_for(functions[:, draws[rule::2]], means)
        return cls(draws, weights)

    def means(self, values: Array) -> tuple[Array, Array]:
        """Of values with these draws along their last axis, and how far the two rules differ."""
        first, second = np.moveaxis(values @ self.weights, -1, 0)
        return (first + second) / 2, np.abs(first - second)


def _weights_for(functions: Array, means: Array) -> Array:
    """For the columns: those that sum to one, and best give each line's mean."""
    level = functions.mean(axis=1)
    change = np.linalg.lstsq(functions - level[:, None], means - level, rcond=1e-7)[0]
    return change - change.mean() + 1 / len(change)
