"""Shortcuts: a few weighted points that stand in for many rows.

The program is the same, and only its data are fewer. They are used only where they match the
exact likelihood.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.design.design import Design
from unwrap_stan.design.points import Points
from unwrap_stan.design.steps import Steps
from unwrap_stan.forward.blocks import blocks
from unwrap_stan.forward.parameters import Draws, count_draws, parameter_values
from unwrap_stan.threads import in_threads

# The most that the log likelihood's error may vary over a run's draws. It bounds the change to the
# posterior's density at 1%.
ACCEPTING = 1e-2

# Gives this many draws round the pilot's peak, spread this much more widely than the posterior.
Nearby = Callable[[int, float], Draws]


@dataclass(frozen=True)
class Nodes:
    """What stands in for the rows: `count` nodes for each set, or that many cells in all.

    On a track, `steps` are what the program takes, and `points` give only their normaliser.
    """

    count: int
    points: Points
    steps: Steps | None = None


class Shortcut(ABC):
    """Nodes are chosen to err by under `tolerance`, on draws spread by `widening`."""

    tolerance: float
    widening: float

    def __init__(self, design: Design, exact: Points) -> None:
        self.design, self.exact = design, exact

    @abstractmethod
    def candidates(self, nearby: Nearby) -> Iterator[Nodes]:
        """Sets of more and more nodes, for as long as they are far fewer than the rows."""

    @property
    def draft(self) -> Points:
        """Points that are nearly exact, and quicker to make the first choice of nodes against."""
        return self.exact

    def choose(self, candidates: Iterator[Nodes], draws: Draws, against: Points) -> Nodes | None:
        """The first candidate whose log likelihood follows that of `against` at these draws."""
        wanted = None
        for nodes in candidates:
            wanted = self.log_likelihood(against, draws) if wanted is None else wanted
            if np.ptp(self.log_likelihood(nodes.points, draws) - wanted) < self.tolerance:
                return nodes
        return None

    def errors(self, points: Points, draws: Draws) -> Array:
        return self.log_likelihood(points, draws) - self.log_likelihood(self.exact, draws)

    def affordable_draws(self) -> int:
        """How many draws the exact likelihood can be checked at, in a fraction of a second."""
        return int(np.clip(400_000 // len(self.exact), 6, 40))

    def log_likelihood(self, points: Points, draws: Draws) -> Array:
        return np.sum(self._in_blocks(points, draws, lambda parts: parts.sum(axis=1)), axis=0)

    def by_point(self, points: Points, draws: Draws) -> Array:
        return np.hstack(self._in_blocks(points, draws, lambda parts: parts))

    def _in_blocks(
        self, points: Points, draws: Draws, reduce: Callable[[Array], Array]
    ) -> list[Array]:
        def work(part: slice) -> Array:
            some = points.take(part)
            values = parameter_values(self.design, some.matrices, draws)
            return reduce(self.design.likelihood.log_density(some.observed, values))

        return in_threads(work, blocks(len(points), count_draws(draws)))
