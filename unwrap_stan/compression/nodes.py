"""The shortcut for a likelihood that is smooth along one number.

That number is a continuous predictor, or on a track the previous heading.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.compression.cubature import can_weigh_cells
from unwrap_stan.compression.quadrature import WeightedValues
from unwrap_stan.compression.shortcut import ACCEPTING, Nearby, Nodes, Shortcut
from unwrap_stan.compression.spectrum import find_spectrum
from unwrap_stan.compression.survey import Survey
from unwrap_stan.design.cells import distinct_rows, find_cells, sum_by
from unwrap_stan.design.design import Design
from unwrap_stan.design.points import Points
from unwrap_stan.design.steps import Steps
from unwrap_stan.forward.parameters import Draws, parameter_values
from unwrap_stan.likelihood import Form, Observed
from unwrap_stan.likelihood.values import PREVIOUS_HEADING

_COUNTS = (3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)

# With fewer entries than this, nodes would save less time than checking them takes.
_LEAST_LENGTH = 100

# The pilot needs nodes before any peak is known, so it takes plenty: four in each eighth of the
# predictor's SD. They are kept if, at the peak, each row's log likelihood errs by under 1e-4.
_PILOT_NODES, _PILOT_WIDTH, _PILOT_ERROR = 4, 1 / 8, 1e-4

# From this many cells, it saves time to make the run's nodes from the pilot's.
_LEAST_FOR_A_DRAFT = 5000


class AlongLine(Shortcut):
    tolerance, widening = ACCEPTING / 10, 2.0

    def __init__(self, design: Design, line: WeightedValues, exact: Points) -> None:
        super().__init__(design, exact)
        self.line = line

    @abstractmethod
    def nodes_at(self, count: int, line: WeightedValues) -> Nodes: ...

    @property
    def draft_line(self) -> WeightedValues:
        return self.line

    @property
    def counts(self) -> list[int]:
        """The numbers of nodes that would at least halve the work."""
        line, most = self.draft_line, len(self.line) / 2
        return list(takewhile(lambda count: line.length_at(count) < most, _COUNTS))

    def candidates(self, nearby: Nearby) -> Iterator[Nodes]:
        return (self.nodes_at(count, self.draft_line.reduced(count)) for count in self.counts)


class _AlongPredictor(AlongLine):
    def __init__(self, design: Design, column: str) -> None:
        self.column, rows, observed = column, design.cells.rows, design.summed(design.cells)
        self.sets = find_cells(rows, [name for name in rows if name != column]).of_row
        line = WeightedValues.of(
            self.sets, rows[column].to_numpy(float), observed.n, observed.resultant
        )
        super().__init__(design, line, Points(design.matrices, observed))

    def nodes_at(self, count: int, line: WeightedValues) -> Nodes:
        rows = self.design.cells.rows.iloc[line.source].assign(**{self.column: line.x})
        return Nodes(count, Points(self.design.encode(rows), Observed(line.n, line.resultant)))

    def candidates(self, nearby: Nearby) -> Iterator[Nodes]:
        """The headings are summed as deviations from the peak's directions.

        The nodes then need follow only the small turn from there to each draw, and not the slope.
        """
        counts, peak, line = self.counts, nearby(1, 0), self.draft_line

        def directions(points: Points) -> Array:
            values = parameter_values(self.design, points.matrices, peak)
            return np.exp(1j * self.design.likelihood.located(values)[0][0])

        if counts:
            at_peak = directions(self.nodes_at(0, line).points)
            line = replace(line, resultant=line.resultant / at_peak)
        for count in counts:
            points = self.nodes_at(count, line.reduced(count)).points
            turned = Observed(points.observed.n, points.observed.resultant * directions(points))
            yield Nodes(count, Points(points.matrices, turned))

    @cached_property
    def pilots_line(self) -> WeightedValues | None:
        """A few nodes for each short stretch of the predictor, or None if that saves little."""
        if self.line.length_at(_PILOT_NODES) >= len(self.line) / 2:
            return None
        stretches = _smooth_stretches(self.design, self.line)
        if stretches.length_at(_PILOT_NODES) >= len(stretches) / 2 or _winds_fast(self.line):
            return None
        few = stretches.reduced(_PILOT_NODES)
        return replace(few, set=self.sets[few.source])

    @property
    def draft_line(self) -> WeightedValues:
        return (len(self.line) >= _LEAST_FOR_A_DRAFT and self.pilots_line) or self.line

    @property
    def draft(self) -> Points:
        is_exact = self.draft_line is self.line
        return self.exact if is_exact else self.nodes_at(_PILOT_NODES, self.draft_line).points


class _AlongPreviousHeading(AlongLine):
    def __init__(self, design: Design) -> None:
        self.design, self.steps = design, Steps.of(design)
        n = self.steps.node_n
        line = WeightedValues.of(self.steps.node_step, self.steps.node_previous, n, 0j * n)
        super().__init__(design, line, self.nodes_at(0, line).points)

    def nodes_at(self, count: int, line: WeightedValues) -> Nodes:
        steps = replace(self.steps, node_step=line.set, node_previous=line.x, node_n=line.n)
        now, before = (
            self.design.matrices.take(c[line.set]) for c in (steps.cell, steps.cell_before)
        )
        matrices = replace(
            now, known={PREVIOUS_HEADING: line.x / self.design.likelihood.cycles}, before=before
        )
        return Nodes(count, Points(matrices, Observed(line.n, line.resultant)), steps)


def find_line(design: Design) -> AlongLine | None:
    if design.likelihood.form is Form.STEPS:
        return _AlongPreviousHeading(design) if len(design.counts) > _LEAST_LENGTH else None
    if not design.likelihood.is_sum_over_cells or len(design.cells) <= _LEAST_LENGTH:
        return None
    richest = next(iter(design.distinct_numbers), None)
    return None if richest is None else _AlongPredictor(design, richest)


def survey_for_pilot(design: Design, along: AlongLine | None) -> Survey | None:
    """For a large table that the pilot's nodes cannot shrink."""
    if isinstance(along, _AlongPredictor) and not along.pilots_line and can_weigh_cells(design):
        return Survey.of(design, along.exact)
    return None


def pilot_points(
    design: Design, along: AlongLine | None
) -> Iterator[tuple[Points, Callable[[Draws], bool]]]:
    """Points for the pilot to try in turn, each with a test of the peak that it finds on them.

    The last are the exact points, which always pass.
    """
    if isinstance(along, _AlongPredictor) and along.pilots_line:
        points = along.nodes_at(_PILOT_NODES, along.pilots_line).points
        most = _PILOT_ERROR * design.counts.sum()
        yield points, lambda peak: abs(along.errors(points, peak)[0]) < most
    yield Points.of(design), lambda _: True


def _winds_fast(line: WeightedValues) -> bool:
    """Whether the headings clearly follow a slope that is too fast for the pilot's nodes."""
    spectrum = find_spectrum(line.x / line.x.std(), line.resultant, line.set)
    if spectrum is None or not spectrum.is_fast.any():
        return False
    # By chance alone, each set adds about 1 to the power, with a variance of 1.
    n = sum_by(line.set, line.n)
    power = (1 / n) @ np.abs(spectrum.sums) ** 2
    lead = power[spectrum.is_fast].max() - power[~spectrum.is_fast].max()
    return bool(lead > 10 + 3 * np.sqrt(len(n)))


def _smooth_stretches(design: Design, line: WeightedValues) -> WeightedValues:
    """Split each set into short stretches of the predictor.

    Where a column of the design changes fast within a stretch, as a harmonic may, each of its rows
    becomes a set of its own.
    """
    place = np.floor((line.x - line.x.mean()) / (_PILOT_WIDTH * line.x.std()))
    sets = distinct_rows(np.column_stack([line.set, place]))
    line = replace(line, set=sets).take(np.argsort(sets, kind="stable"))
    is_first, matrices = np.diff(line.set, prepend=-1) > 0, design.matrices
    starts, is_rough = np.flatnonzero(is_first), np.zeros(is_first.sum(), dtype=bool)
    columns = [(x, x.std()) for X in (*matrices.X.values(), *matrices.Z.values()) for x in X.T]
    for column, size in [*columns, *((x, min(x.std(), 1)) for x in matrices.offset.values())]:
        along = column[line.source]
        ranges = np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts)
        is_rough |= ranges > size / 2
    return replace(line, set=np.cumsum(is_first | is_rough[line.set]) - 1)
