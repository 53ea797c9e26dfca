"""Whether the model follows the headings along each numeric predictor, in direction and spread."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from unwrap_stan.angles import Array, resultant_slope, rough_kappa
from unwrap_stan.design.cells import first_of_each, sum_by
from unwrap_stan.design.design import Design, Predictor
from unwrap_stan.design.groups import Grouping
from unwrap_stan.likelihood import Kind, Values
from unwrap_stan.results.diagnosis.problem import Problem
from unwrap_stan.spec.angle_uses import angle_uses
from unwrap_stan.spec.expressions import quoted
from unwrap_stan.spec.smooth import MOST_KNOTS, Smooth

# The chance of a false alarm, for direction and for spread, shared among the predictors.
_FALSE_ALARMS = 0.005
# A misfit that explains less of the residuals' variance than this is too small to matter.
_LEAST_SHARE = 0.015
# In SDs. One wild heading is no evidence of a curve.
_WILDEST = 2.5
_MOST_HEADINGS = 20_000
_MOST_CODES = 12
_LEAST_FOR_A_CURVE = 5
_CYCLES = (12, 24, 360, 365)


def misfits(design: Design, values: Callable[[Grouping | None], Values]) -> Iterator[Problem]:
    """`values` gives those of each row, with any one grouping's effects left out."""
    likelihood, rows = design.likelihood, design.cells.rows
    in_terms = {name for coding in design.codings for c in coding.columns for name in c.variables}
    names = [
        name
        for name, about in design.distinct_numbers.items()
        if name in in_terms and (about > 2 or rows[name].nunique() > 2)
    ]
    if not names:
        return
    direction = design.predictors[likelihood.directions[0]]
    kinds = (Kind.CONCENTRATION, Kind.PULL, Kind.WEIGHT)
    spreads = [design.predictors[n] for kind in kinds for n in likelihood.parameters_of(kind)[:1]]
    some = _some_rows(design)
    errors, threshold = _Errors.of(design, some, values(None)), _FALSE_ALARMS / len(names)
    for name in names:
        x = rows[name].to_numpy(float)[design.cells.of_row]
        grouping = _coarsest_that_shares(design, name)
        along = _Stretches.of(design, x, grouping, some)
        # An animal's own effect would hide the misfit of a predictor that it never changes.
        sideways = (_Errors.of(design, some, values(grouping)) if grouping else errors).sideways
        turns = along.chance(sideways, [direction]) < threshold
        tightens = along.chance(errors.lengthwise, spreads) < threshold
        if turns or (tightens and along.point_backward(errors.cosine)):
            yield Problem(
                "direction_misfit",
                f"The headings' direction changes along {name} in a way that the formula does not "
                "follow, so its coefficients mislead and kappa is too small. "
                + _remedy(design, [direction], name, x),
            )
        elif tightens:
            yield Problem(
                "spread_misfit",
                f"The headings' spread changes along {name} in a way that the model does not "
                "follow, so intervals are too narrow at some values and too wide at others. "
                + _remedy(design, spreads, name, x),
            )


def _some_rows(design: Design) -> Array:
    """The row of each heading that the tests take, which in a large table is a random part."""
    ends = np.cumsum(design.counts * design.is_scored)
    some = np.random.default_rng(0).choice(ends[-1], min(ends[-1], _MOST_HEADINGS), False)
    return np.searchsorted(ends, some, side="right")


@dataclass(frozen=True)
class _Errors:
    """Each heading's vector less the expected one, across and along it, near unit scale.

    Their means are zero under any family. `cosine` is that of the angle between the two.
    """

    sideways: Array
    lengthwise: Array
    cosine: Array

    @classmethod
    def of(cls, design: Design, rows: Array, values: Values) -> _Errors:
        observed = design.observed.take(rows)
        moment = design.likelihood.expected_vector({name: x[rows] for name, x in values.items()})
        seen = observed.resultant * np.exp(-1j * np.angle(moment))
        length = np.clip(np.abs(moment), 1e-6, 1 - 1e-12)
        kappa = rough_kappa(length)
        return cls(
            np.clip(seen.imag / np.sqrt(length / kappa), -_WILDEST, _WILDEST),
            np.clip((seen.real - length) / np.sqrt(resultant_slope(kappa)), -_WILDEST, _WILDEST),
            seen.real,
        )


@dataclass(frozen=True)
class _Stretches:
    """Independent units, which are headings or whole levels, sorted into stretches of a predictor.

    `rows` has the table's row for each heading, and `unit` the number of its unit.
    """

    design: Design
    rows: Array
    unit: Array
    stretch: Array

    @classmethod
    def of(cls, design: Design, x: Array, grouping: Grouping | None, rows: Array) -> _Stretches:
        unit = np.arange(len(rows))
        if grouping:
            unit = np.unique(grouping.index(design.table.rows)[rows], return_inverse=True)[1]
        places = x[rows[first_of_each(unit)]]
        distinct, stretch = np.unique(places, return_inverse=True)
        if len(distinct) > min(_MOST_CODES, len(places) / 3):
            count = int(np.clip(np.sqrt(len(places)) / 1.5, 3, 10))
            edges = np.quantile(places, np.arange(1, count) / count)
            stretch = np.unique(np.searchsorted(edges, places), return_inverse=True)[1]
        return cls(design, rows, unit, stretch)

    def chance(self, errors: Array, predictors: list[Predictor]) -> float:
        """Of the stretches explaining so much of the errors that the predictors' terms leave."""
        cells = self.design.cells.of_row[self.rows]
        columns = [x for p in predictors for x in self.design.matrices.X[p.name][cells].T]
        terms = np.column_stack([np.ones(len(self.stretch)), *map(self._standard_means, columns)])
        # A parabola is keener to find a gentle change, and steps find any other.
        parabola = np.column_stack([self.stretch, self.stretch**2])
        steps = np.eye(self.stretch.max() + 1)[self.stretch]
        y = self._means(errors)
        return 2 * min(_f_test(y, terms, further) for further in (parabola, steps))

    def point_backward(self, cosine: Array) -> bool:
        """Whether headings in some stretch oppose the model's direction, which no kappa mends."""
        totals = sum_by(self.stretch, self._means(cosine))
        return bool((totals < -2 * np.sqrt(np.bincount(self.stretch) / 2)).any())

    def _means(self, by_heading: Array) -> Array:
        return sum_by(self.unit, by_heading) / np.bincount(self.unit)

    def _standard_means(self, by_heading: Array) -> Array:
        return self._means(by_heading - by_heading.mean()) / (by_heading.std() or 1)


def _f_test(y: Array, terms: Array, further: Array) -> float:
    """The chance that further columns explain so much, or 1 if it is too little to matter."""
    before, rank = _left_unexplained(y, terms)
    after, full_rank = _left_unexplained(y, np.hstack([terms, further]))
    added, spare = full_rank - rank, len(y) - full_rank
    if added < 1 or spare < 4 or before - after * (1 + added / spare) <= _LEAST_SHARE * before:
        return 1.0
    return float(fdtrc(added, spare, (before - after) / added / max(after / spare, 1e-300)))


def _left_unexplained(y: Array, X: Array) -> tuple[float, int]:
    """The sum of squares that a least-squares fit leaves, and the rank of X."""
    b, _, rank, _ = np.linalg.lstsq(X.T @ X, X.T @ y, rcond=1e-13)
    return float(np.sum((y - X @ b) ** 2)), int(rank)


def _coarsest_that_shares(design: Design, name: str) -> Grouping | None:
    """The grouping with the fewest levels, of those within which the column never changes."""
    column = design.table.rows[name]
    for grouping in sorted(design.all_groupings, key=len):
        if column.groupby(grouping.index(design.table.rows)).nunique().max() == 1:
            return grouping
    return None


def _remedy(design: Design, predictors: list[Predictor], name: str, x: Array) -> str:
    first, text, distinct = predictors[0], quoted(name), np.unique(x)
    formulas = " or ".join(f'"{design.spec.formulas[p.name].text}"' for p in predictors)
    for factor in first.coding.factors:
        if factor.smooth and name in factor.expression.variables:
            return f"Change {factor.label} in {formulas}. {_remedy_for_smooth(factor.smooth)}"
    has_term = any(column.variables == {name} for column in first.coding.columns)
    ways = {}
    if len(distinct) <= min(_MOST_CODES, design.counts.sum() / 3):
        ways["If its values mark conditions"] = f"C({text})"
    if not has_term and first.link.kind is not Kind.DIRECTION:
        ways["For a steady change"] = text
    if period := _period(design, name, distinct):
        ways["If it runs round a cycle"] = f"s({text}, period={period:.12g})"
    if len(distinct) >= _LEAST_FOR_A_CURVE:
        ways["For a curve"] = f"s({text})"
    advice = [f"{case}, write {term}" for case, term in ways.items()] or [f"Write C({text})"]
    change = f"Replace the term for {name} in" if has_term else f"Add a term for {name} to"
    return f"{change} {formulas}. {'. '.join(advice)}."


def _remedy_for_smooth(smooth: Smooth) -> str:
    advice = [f"For quicker bends, give it k={min(2 * smooth.knots, MOST_KNOTS)}."]
    if smooth.turns is not None:
        advice.insert(0, "Remove turns=, and the headings will say how often it winds.")
    return " ".join(advice + ["Check its period."] * smooth.is_cyclic)


def _period(design: Design, name: str, distinct: Array) -> float | None:
    """That which the formulas give the column, or else a usual one that its values fill."""
    given = (use.turn for use in angle_uses(design.spec) if name in use.columns)
    fills = (p for p in _CYCLES if distinct[0] >= 0 and 0.6 * p < distinct[-1] <= p + (p == 365))
    return next(given, None) or (next(fills, None) if len(distinct) > 5 else None)
