"""Nodes: a short stand-in for a likelihood that is smooth along one number.

That number is a continuous predictor, or on a track the previous heading. The program is the
same, and only its data are fewer. Nodes are used only where they match the exact likelihood.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from unwrap_stan.circular import Array
from unwrap_stan.design.cells import distinct_rows, find_cells
from unwrap_stan.design.columns import is_categorical
from unwrap_stan.design.design import Design, Matrices
from unwrap_stan.design.steps import Steps
from unwrap_stan.forward.blocks import blocks, take_draws
from unwrap_stan.forward.families import Observed, density_of
from unwrap_stan.forward.parameters import Draws, count_draws, parameter_values
from unwrap_stan.pilot.quadrature import Line

# The most that the log likelihood's error may vary over the draws. The first is for choosing
# nodes around the pilot's mode, and the second for accepting a run: it bounds the change to the
# posterior's density at 1%.
CHOOSING, ACCEPTING = 1e-3, 1e-2
_COUNTS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)

# Fewer nodes than this gain too little to be worth their check.
_LEAST_LENGTH = 100

# The pilot's own nodes come before any peak is known, so they are ample: this many in each eighth
# of an SD. At its peak, they may err by this much in each row's log likelihood.
_PILOT_NODES, _PILOT_WIDTH, _PILOT_ERROR = 4, 1 / 8, 1e-4


@dataclass(frozen=True)
class Points:
    """Sets of headings, with the matrices that give their parameters."""

    matrices: Matrices
    observed: Observed


@dataclass(frozen=True)
class Nodes:
    """`steps` is given on a track, and then `points` hold only the normaliser."""

    count: int
    points: Points
    steps: Steps | None = None


class Shortcut(ABC):
    def __init__(self, design: Design, line: Line, exact: Points) -> None:
        self.design, self.line, self.exact = design, line, exact

    @abstractmethod
    def nodes_at(self, count: int, line: Line) -> Nodes: ...

    def choose(self, draws: Draws, more_than: int = 0) -> Nodes | None:
        """The fewest nodes that serve these draws, unless too many are needed to gain much."""
        counts = [
            c for c in _COUNTS if c > more_than and self.line.length_at(c) < len(self.line) / 2
        ]
        exact = self._log_likelihood(self.exact, draws) if counts else 0
        for count in counts:
            nodes = self.nodes_at(count, self.line.reduced(count))
            if np.ptp(self._log_likelihood(nodes.points, draws) - exact) < CHOOSING:
                return nodes
        return None

    def accepts(self, nodes: Nodes, draws: Draws) -> bool:
        return bool(np.ptp(self.errors(nodes, draws)) < ACCEPTING)

    def errors(self, nodes: Nodes, draws: Draws) -> Array:
        return self._log_likelihood(nodes.points, draws) - self._log_likelihood(self.exact, draws)

    def affordable_draws(self) -> int:
        """How many draws the exact likelihood can be checked at, in a fraction of a second."""
        return int(np.clip(400_000 // len(self.line), 6, 40))

    def _log_likelihood(self, points: Points, draws: Draws) -> Array:
        density, totals = density_of(self.design.spec.family), np.empty(count_draws(draws))
        for part in blocks(len(totals), len(points.observed.n)):
            values = parameter_values(self.design, points.matrices, take_draws(draws, part))
            totals[part] = density.log_density(points.observed, values).sum(axis=1)
        return totals


class _AlongPredictor(Shortcut):
    def __init__(self, design: Design, column: str) -> None:
        self.column, rows, observed = column, design.cells.rows, Observed.by_cell(design)
        sets = find_cells(rows, [name for name in rows if name != column]).of_row
        line = Line.of(sets, rows[column].to_numpy(float), observed.n, observed.resultant)
        super().__init__(design, line, Points(design.matrices, observed))

    def nodes_at(self, count: int, line: Line) -> Nodes:
        rows = self.design.cells.rows.iloc[line.source].assign(**{self.column: line.x})
        return Nodes(count, Points(self.design.encode(rows), Observed(line.n, line.resultant)))


class _AlongPreviousHeading(Shortcut):
    def __init__(self, design: Design) -> None:
        self.design, self.steps = design, Steps.of(design)
        n = self.steps.node_n
        line = Line.of(self.steps.node_step, self.steps.node_previous, n, 0j * n)
        super().__init__(design, line, self.nodes_at(0, line).points)

    def nodes_at(self, count: int, line: Line) -> Nodes:
        steps = replace(self.steps, node_step=line.set, node_previous=line.x, node_n=line.n)
        now, before = (
            self.design.matrices.take(c[line.set]) for c in (steps.cell, steps.cell_before)
        )
        matrices = replace(now, known={"previous": line.x}, before=before)
        return Nodes(count, Points(matrices, Observed(line.n, line.resultant)), steps)


def find_shortcut(design: Design) -> Shortcut | None:
    if not (design.spec.collapse and design.has_response):
        return None
    if design.spec.track is not None:
        return _AlongPreviousHeading(design) if len(design.counts) > _LEAST_LENGTH else None
    return _along_predictor(design)


def pilot_points(design: Design) -> Iterator[tuple[Points, Callable[[Draws], bool]]]:
    """Points to try, each with a test of the peak found on them. The last are the exact ones.

    Where rows lie thick along a continuous predictor, each short stretch of it can be a few nodes.
    """
    if shortcut := _along_predictor(design):
        stretches = _smooth_stretches(design, shortcut.line)
        if stretches.length_at(_PILOT_NODES) < len(stretches) / 2:
            nodes = shortcut.nodes_at(_PILOT_NODES, stretches.reduced(_PILOT_NODES))
            most = _PILOT_ERROR * design.counts.sum()
            yield nodes.points, lambda peak: abs(shortcut.errors(nodes, peak)[0]) < most
    yield Points(design.point_matrices, Observed.by_point(design)), lambda _: True


def _smooth_stretches(design: Design, line: Line) -> Line:
    """The line in short sets. Where a column changes fast, as a harmonic may, rows stay apart."""
    place = np.floor((line.x - line.x.mean()) / (_PILOT_WIDTH * line.x.std()))
    sets = distinct_rows(np.column_stack([line.set, place]))
    line = replace(line, set=sets).take(np.argsort(sets, kind="stable"))
    is_first, matrices = np.diff(line.set, prepend=-1) > 0, design.matrices
    starts, is_rough = np.flatnonzero(is_first), np.zeros(is_first.sum(), dtype=bool)
    columns = [(x, x.std()) for X in (*matrices.X.values(), *matrices.Z.values()) for x in X.T]
    for column, size in [*columns, *((x, min(x.std(), 1)) for x in matrices.offset.values())]:
        own = column[line.source]
        is_rough |= np.maximum.reduceat(own, starts) - np.minimum.reduceat(own, starts) > size / 2
    return replace(line, set=np.cumsum(is_first | is_rough[line.set]) - 1)


def _along_predictor(design: Design) -> Shortcut | None:
    """Along the column with the most values, of those that are only ever read as numbers."""
    rows = design.cells.rows
    if design.spec.family.likelihood != "von_mises" or len(rows) <= _LEAST_LENGTH:
        return None
    factors = [f for coding in design.codings for f in coding.factors if f.is_indicator]
    labels = {name for factor in factors for name, _ in factor.expression.uses}
    labels |= {name for grouping in design.groupings for name in grouping.columns}
    numbers = [name for name in rows if name not in labels and not is_categorical(rows[name])]
    if not numbers:
        return None
    return _AlongPredictor(
        design, max(numbers, key=lambda name: rows[name].iloc[:10_000].nunique())
    )
