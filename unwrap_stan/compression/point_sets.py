"""Shortcuts for a likelihood that cannot sum its headings, such as heavy tails or a mixture.

Its points fall into sets, each with its own conditions and levels, and so with only a few
unknowns. Cubature then finds a few points of each large set that stand for all of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.compression.cubature import FITTING_WIDTH, cubature_factors, draw_counts
from unwrap_stan.compression.quadrature import WeightedValues
from unwrap_stan.compression.shortcut import ACCEPTING, Nearby, Nodes, Shortcut
from unwrap_stan.design.cells import distinct_rows, first_of_each
from unwrap_stan.design.design import Design
from unwrap_stan.design.points import Points
from unwrap_stan.forward.blocks import blocks, take_draws
from unwrap_stan.forward.parameters import Draws, count_draws, parameter_values
from unwrap_stan.likelihood import Form, Observed

# A smaller set, or a smaller table, would gain less than the search costs.
_LEAST_IN_A_SET, _LEAST_POINTS = 80, 300
# A draft cuts each large cell's headings into stretches, with a few Gauss nodes in each.
_STRETCHES, _NODES = 128, 3
# The search for a peak takes about this many points, but at least the second from each set.
_SAMPLE, _FEWEST_OF_A_SET = 4000, 40


@dataclass(frozen=True)
class PointSets:
    """The `draft` gives nearly the likelihood of the `exact` points, at any values, from fewer."""

    design: Design
    exact: Points
    draft: Points

    @classmethod
    def of(cls, design: Design) -> PointSets | None:
        """None where each animal keeps one component, since its points do not add up one by one."""
        if design.likelihood.form is not Form.POINTS or design.mixed_by:
            return None
        exact = Points.of(design)
        return cls(design, exact, exact if design.tracks else _drafted(design, exact))

    @cached_property
    def members(self) -> list[Array]:
        """The positions in the draft of each set's points."""
        return _members(_sets_of(self.design, self.draft))

    def sample(self) -> Points:
        """A random part of each set, or the whole draft if that would leave out few."""
        size, chance = len(self.draft), np.empty(len(self.draft))
        for members in self.members:
            chance[members] = max(_SAMPLE / size, _FEWEST_OF_A_SET / len(members))
        is_kept = np.random.default_rng(0).random(size) < chance
        return self.draft.take(is_kept) if is_kept.mean() < 1 / 3 else self.draft


class CubatureBySet(Shortcut):
    tolerance = ACCEPTING / 2

    def __init__(self, sets: PointSets, peak: Draws) -> None:
        super().__init__(sets.design, sets.exact)
        self._sets, self._peak = sets, peak

    @property
    def draft(self) -> Points:
        return self._sets.draft

    @cached_property
    def widening(self) -> float:  # type: ignore[override]
        """The pilot takes each parameter with the others held still, and so is too sure of those
        that can stand in for each other."""
        some = self.draft.take(slice(None, None, 1 + len(self.draft) // _SAMPLE))
        values = parameter_values(self.design, some.matrices, self._peak)
        scores = self.design.likelihood.scores(some.observed, values)
        free = [name for name, p in self.design.predictors.items() if p.coding or p.effects]
        gradients = np.array([scores[name].gradient.ravel() for name in free])
        products = gradients / np.maximum(some.observed.n, 1e-300) @ gradients.T
        sizes = np.sqrt(np.diag(products)) + 1e-150
        correlations = products / np.outer(sizes, sizes) + 0.01 * np.eye(len(free))
        return float(np.sqrt(np.diag(np.linalg.inv(correlations)).max()))

    def candidates(self, nearby: Nearby) -> Iterator[Nodes]:
        # The first draws are left for the caller, whose test must be on unseen ones.
        unseen, draft = self.affordable_draws(), self.draft
        sets = [members for members in self._sets.members if len(members) >= _LEAST_IN_A_SET]
        in_sets = sum(map(len, sets))
        is_worthwhile = in_sets > max(_LEAST_POINTS, 2 * (len(draft) - in_sets))
        largest = max(map(len, sets)) if is_worthwhile else 0
        for count in draw_counts(self._count_unknowns(), 3 * largest):
            draws = nearby(unseen + count, FITTING_WIDTH * self.widening)
            draws = take_draws(draws, slice(unseen, None))
            factors = np.ones(len(draft))
            for members in sets:
                if (found := cubature_factors(self, draft.take(members), draws)).any():
                    factors[members] = found
            kept = draft.weighted(factors).take(factors * draft.observed.n > 0)
            if len(kept) > len(self.exact) / 2:
                break
            yield Nodes(len(kept), kept)
        if draft is not self.exact:
            yield Nodes(len(draft), draft)

    def log_likelihood(self, points: Points, draws: Draws) -> Array:
        """A large cell's parameters and normaliser are found once, and not for each point."""
        if points is not self.exact or points is self.draft:
            return super().log_likelihood(points, draws)
        cell = self.design.cells.of_row[first_of_each(self.design.points.of_row)]
        is_large = np.bincount(cell)[cell] > _STRETCHES
        total = np.zeros(count_draws(draws))
        if not is_large.all():
            total += super().log_likelihood(points.take(~is_large), draws)
        for members in (x for x in _members(cell) if len(x) > _STRETCHES):
            values = parameter_values(self.design, points.matrices.take(members[:1]), draws)
            for part in blocks(len(members), len(total)):
                observed = points.observed.take(members[part])
                total += self.design.likelihood.log_density(observed, values).sum(axis=1)
        return total

    def _count_unknowns(self) -> int:
        """In one set, where each parameter has a level and its slopes."""
        return sum(
            bool(p.coding or p.effects) + len(p.coding) - p.coding.indicators
            for p in self.design.predictors.values()
        )


def _drafted(design: Design, points: Points) -> Points:
    cell = design.cells.of_row[first_of_each(design.points.of_row)]
    is_large = np.bincount(cell)[cell] > 2 * _STRETCHES * _NODES
    if not is_large.any():
        return points
    angles, large = np.angle(points.observed.resultant), np.flatnonzero(is_large)
    large = large[np.lexsort((angles[large], cell[large]))]
    n, stretch = points.observed.n[large], _stretches(cell[large], angles[large])
    nodes = WeightedValues(stretch, angles[large], n, 0j * n, large).reduced(_NODES)
    source = np.concatenate([np.flatnonzero(~is_large), nodes.source])
    n = np.concatenate([points.observed.n[~is_large], nodes.n])
    vectors = np.exp(1j * np.concatenate([angles[~is_large], nodes.x]))
    return Points(points.matrices.take(source), Observed(n, n * vectors))


def _sets_of(design: Design, points: Points) -> Array:
    matrices = points.matrices
    marks = [matrices.X[name][:, : p.coding.indicators] for name, p in design.predictors.items()]
    marks += [matrices.Z[e.name][:, : e.coding.indicators] for e in design.effects]
    return distinct_rows(np.column_stack([*marks, *matrices.level.values()]))


def _members(sets: Array) -> list[Array]:
    return np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])


def _stretches(cell: Array, angles: Array) -> Array:
    """For sorted headings. Stretches are shorter where headings crowd, by the cube root of that."""
    is_first = np.diff(cell, prepend=-1) > 0
    steps = np.where(is_first, 0, np.abs(np.diff(angles, prepend=0)) ** (2 / 3))
    starts, owner = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    along = np.cumsum(steps)
    along = (along - along[starts][owner]) / np.add.reduceat(steps, starts)[owner]
    place = owner * _STRETCHES + np.minimum(along * _STRETCHES, _STRETCHES - 1).astype(int)
    return np.cumsum(np.diff(place, prepend=-1) > 0) - 1
