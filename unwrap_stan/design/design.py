"""The design: each parameter's predictor, coded from the table, and its matrices by cell."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from unwrap_stan.circular import Array
from unwrap_stan.design.cells import Cells, find_cells, sum_by
from unwrap_stan.design.checks import check_columns, check_levels
from unwrap_stan.design.coding import Coding, code_terms
from unwrap_stan.design.factors import Factor, learn_factor
from unwrap_stan.design.groups import (
    Effects,
    Grouping,
    column_spreads,
    learn_grouping,
    with_near_origins,
)
from unwrap_stan.design.standardise import Standard, standardise
from unwrap_stan.design.table import Table
from unwrap_stan.spec.formula import Formula, GroupTerm
from unwrap_stan.spec.links import Kind, Link
from unwrap_stan.spec.names import numbered, stan_name
from unwrap_stan.spec.place import Place
from unwrap_stan.spec.spec import Spec

MOST_COLUMNS = 300
MOST_EFFECTS = 20


@dataclass(frozen=True)
class Predictor:
    """How one parameter depends on the table. Its coefficients are `b_<name>`."""

    name: str
    link: Link
    coding: Coding
    standard: Standard
    offsets: tuple[Factor, ...]
    effects: tuple[Effects, ...]

    @property
    def angles(self) -> int:
        """How many of the coefficients, from the first, are angles."""
        return 1 if self.link.anchored else self.coding.indicators * self.link.is_periodic


@dataclass(frozen=True)
class Matrices:
    """Some rows as numbers. `X` and `offset` go by parameter, `Z` by the name of the effects,
    and `level` by that of the grouping, with -1 for a level that was not fitted."""

    X: Mapping[str, Array]
    offset: Mapping[str, Array]
    Z: Mapping[str, Array]
    level: Mapping[str, Array]

    def take(self, index: Array | slice) -> "Matrices":
        parts = (self.X, self.offset, self.Z, self.level)
        return Matrices(*({name: values[index] for name, values in part.items()} for part in parts))


@dataclass(frozen=True)
class Design:
    spec: Spec
    table: Table
    cells: Cells
    predictors: Mapping[str, Predictor]

    @property
    def has_response(self) -> bool:
        return self.spec.response.label in self.table.rows

    @property
    def response_name(self) -> str:
        """The response's name in the Stan program."""
        return stan_name(self.spec.response.label)

    @cached_property
    def headings(self) -> Array:
        """The response by row, in radians."""
        return self.spec.units.to_radians(self.table.rows[self.spec.response.label])

    @cached_property
    def counts(self) -> Array:
        """How many headings each row stands for."""
        return _counts(self.spec, self.table)

    @cached_property
    def cell_counts(self) -> Array:
        return self.cells.total(self.counts)

    @property
    def reports_positive(self) -> bool:
        """Whether directions are reported from zero, as the response is, and not signed."""
        return self.has_response and bool((self.headings >= 0).all())

    @property
    def effects(self) -> list[Effects]:
        return [effects for predictor in self.predictors.values() for effects in predictor.effects]

    @property
    def codings(self) -> list[Coding]:
        return [p.coding for p in self.predictors.values()] + [e.coding for e in self.effects]

    @property
    def groupings(self) -> list[Grouping]:
        return list({e.grouping.name: e.grouping for e in self.effects}.values())

    @cached_property
    def matrices(self) -> Matrices:
        """By cell. For rows, use `.take(design.cells.of_row)`."""
        return self.encode(self.cells.rows)

    def coded_as(self, other: "Design") -> "Design":
        """These rows and levels, under the scaling and knots of a design with the same terms."""

        def recoded(own: Predictor, theirs: Predictor) -> Predictor:
            pairs = zip(own.effects, theirs.effects, strict=True)
            return replace(
                theirs,
                effects=tuple(replace(e, grouping=o.grouping) for o, e in pairs),
                offsets=own.offsets,
            )

        predictors = {
            name: recoded(p, other.predictors[name]) for name, p in self.predictors.items()
        }
        return replace(self, predictors=predictors)

    def encode(self, rows: pd.DataFrame) -> Matrices:
        """Clean rows under the fitted coding. Rows that lack a group's columns get level -1."""
        offset = {}
        for name, predictor in self.predictors.items():
            unit = self.spec.units.radians if predictor.link.kind is Kind.DIRECTION else 1
            known = (factor.columns(rows)[""] * unit for factor in predictor.offsets)
            offset[name] = sum(known, np.zeros(len(rows)))
        return Matrices(
            X={name: predictor.coding.matrix(rows) for name, predictor in self.predictors.items()},
            offset=offset,
            Z={effects.name: effects.coding.matrix(rows) for effects in self.effects},
            level={
                g.name: g.index(rows) if set(g.columns) <= set(rows) else np.full(len(rows), -1)
                for g in self.groupings
            },
        )


def build_design(spec: Spec, table: Table) -> Design:
    cells = find_cells(table.rows, list(dict.fromkeys(name for name, _, _ in spec.uses)))
    learner = _Learner(spec, cells.rows, cells.total(_counts(spec, table)))
    predictors = {name: learner.predictor(name, spec.formulas[name]) for name in spec.formulas}
    return Design(spec, table, cells, predictors)


def _counts(spec: Spec, table: Table) -> Array:
    if spec.counts is None:
        return np.ones(len(table.rows), dtype=np.int64)
    return table.rows[spec.counts].to_numpy()


class _Learner:
    """Learns the coding from one row of each cell, with the cell's count as its weight."""

    def __init__(self, spec: Spec, rows: pd.DataFrame, counts: Array) -> None:
        self.spec, self.rows, self.counts = spec, rows, counts
        self.groupings: dict[frozenset[str], Grouping] = {}

    def predictor(self, name: str, formula: Formula) -> Predictor:
        link, whole = self.spec.links[name], Place(formula.text, 0, len(formula.text))
        expressions = {factor.label: factor for factor in formula.factors}
        factors = {k: learn_factor(e, self.rows, self.counts) for k, e in expressions.items()}
        coding = code_terms(formula.terms, factors, whole, MOST_COLUMNS)
        X = coding.matrix(self.rows)
        check_columns(coding, X, whole)
        effects: list[Effects] = []
        for term in formula.groups:
            effects.append(self._effects(name, term, factors, earlier=effects))
        offsets = (learn_factor(offset, self.rows, self.counts) for offset in formula.offsets)
        return Predictor(
            name,
            link,
            coding,
            standardise(coding, X, self.counts, link),
            tuple(replace(offset, is_indicator=False) for offset in offsets),
            tuple(effects),
        )

    def _effects(
        self, parameter: str, term: GroupTerm, factors: Mapping[str, Factor], earlier: list[Effects]
    ) -> Effects:
        link = self.spec.links[parameter]
        grouping = self._grouping(tuple(column.label for column in term.by))
        coding = code_terms(term.terms, factors, term.place, MOST_EFFECTS)
        if not link.anchored:
            coding = with_near_origins(coding, self.rows, self.counts)
        Z = coding.matrix(self.rows)
        check_columns(coding, Z, term.place)
        level = grouping.index(self.rows)
        check_levels(term, grouping.label, len(coding), sum_by(level, self.counts))
        for other in earlier:
            repeated = {c.label for c in coding.columns} & {c.label for c in other.coding.columns}
            pairs = len(set(zip(level, other.grouping.index(self.rows), strict=True)))
            if repeated and pairs == len(grouping) == len(other.grouping):
                raise term.place.error(
                    f"{min(repeated)} already varies by {other.grouping.label}, which splits the "
                    "rows in the same way. Remove it from one of the two terms."
                )
        return Effects(
            numbered(f"{parameter}_{grouping.name}", (other.name for other in earlier)),
            grouping,
            coding,
            is_correlated=term.correlated and len(coding) > 1,
            angles=coding.indicators * link.is_periodic,
            scale=column_spreads(coding, Z, self.counts),
        )

    def _grouping(self, columns: tuple[str, ...]) -> Grouping:
        key = frozenset(columns)
        if key not in self.groupings:
            taken = [
                stan_name(self.spec.response.label),
                *(g.name for g in self.groupings.values()),
            ]
            name = stan_name("_".join(columns), taken, is_group=True)
            self.groupings[key] = learn_grouping(name, columns, self.rows)
        return self.groupings[key]
