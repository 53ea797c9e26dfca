"""The columns of a design matrix: which products of factors a list of terms stands for."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.parser.types import Factor as FormulaicFactor
from formulaic.parser.types import Term as FormulaicTerm

from unwrap_stan.angles import Array
from unwrap_stan.design.factors import Factor
from unwrap_stan.errors import DataError
from unwrap_stan.spec.expressions import quoted
from unwrap_stan.spec.formula import Term
from unwrap_stan.spec.functions import UNPENALISED_SPLINES
from unwrap_stan.spec.place import Place
from unwrap_stan.spec.smooth import WINDING, Smooth

MOST_FACTORS_IN_A_TERM = 8
MOST_ENTRIES = 100_000_000


@dataclass(frozen=True)
class Column:
    """The product of one column, named by its key, from each of some factors.

    `curve` labels the smooth that it is part of, if any, with the level that the smooth is for.
    """

    label: str
    parts: tuple[tuple[Factor, str], ...]
    curve: str = ""

    @property
    def is_bend(self) -> bool:
        """Whether it is one of a smooth's columns whose coefficients share an SD."""
        return any(factor.smooth and key != factor.smooth.line for factor, key in self.parts)

    @property
    def winding_of(self) -> Smooth | None:
        """The cyclic smooth whose whole turns it carries, if any."""
        return next((f.smooth for f, key in self.parts if f.smooth and key == WINDING), None)

    @property
    def is_spline_height(self) -> bool:
        """Whether its coefficient is how high an unpenalised spline stands at some place."""
        numbers = [factor for factor, _ in self.parts if not factor.is_indicator]
        return len(numbers) == 1 and numbers[0].expression.function in UNPENALISED_SPLINES

    @property
    def is_indicator(self) -> bool:
        return all(factor.is_indicator for factor, _ in self.parts)

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(name for factor, _ in self.parts for name in factor.expression.variables)


@dataclass(frozen=True)
class Coding:
    """The intercept and indicators come first, then the slopes, and last the bends of smooths.

    `origins` are subtracted from the numeric factors that they name.
    """

    columns: tuple[Column, ...]
    origins: Mapping[str, float] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def indicators(self) -> int:
        return sum(column.is_indicator for column in self.columns)

    @cached_property
    def unpenalised(self) -> int:
        return sum(not column.is_bend for column in self.columns)

    @cached_property
    def smooths(self) -> list[str]:
        """The label of each curve, which has an SD of its own."""
        return list(dict.fromkeys(column.curve for column in self.columns[self.unpenalised :]))

    @cached_property
    def smooth_of_bend(self) -> Array:
        bends = self.columns[self.unpenalised :]
        return np.array([self.smooths.index(column.curve) for column in bends], dtype=int)

    @property
    def bends_of_smooths(self) -> list[Array]:
        """The positions of each curve's bends among the columns."""
        each = range(len(self.smooths))
        return [self.unpenalised + np.flatnonzero(self.smooth_of_bend == k) for k in each]

    def positions_of(self, curve: str) -> list[int]:
        """Those of all a curve's columns. On a direction, the first is its slope or its winding."""
        return [k for k, column in enumerate(self.columns) if column.curve == curve]

    @property
    def is_intercept_only(self) -> bool:
        return len(self) == 1 and not self.columns[0].parts

    @property
    def factors(self) -> list[Factor]:
        return list({f.label: f for column in self.columns for f, _ in column.parts}.values())

    @property
    def labels(self) -> list[str]:
        at = ", ".join(f"{name}={origin:.12g}" for name, origin in self.origins.items())
        return [
            f"{column.label} at {at}" if at and column.is_indicator else column.label
            for column in self.columns
        ]

    def matrix(self, rows: pd.DataFrame) -> Array:
        if len(rows) * len(self) > MOST_ENTRIES:
            raise DataError(
                f"{len(self)} columns on {len(rows):,} distinct rows pass the limit of "
                f"{MOST_ENTRIES:,} entries in a design matrix. Write a predictor with many levels "
                "as a group, or round continuous predictors so that rows share cells."
            )
        values = {factor.label: factor.columns(rows) for factor in self.factors}
        matrix = np.ones((len(rows), len(self)), order="F")
        for product, column in zip(matrix.T, self.columns, strict=True):
            for factor, key in column.parts:
                product *= values[factor.label][key] - self.origins.get(factor.label, 0.0)
        return matrix


def code_terms(
    terms: Sequence[Term], factors: Mapping[str, Factor], place: Place, most_columns: int
) -> Coding:
    products = _full_rank_products(terms, factors)
    count = sum(math.prod(len(f.keys) - reduced for f, reduced in product) for product in products)
    if count > most_columns:
        widest = max((f for product in products for f, _ in product), key=lambda f: len(f.keys))
        message = f"These terms make {count:,} columns, and the limit here is {most_columns}."
        if widest.smooth:
            raise place.error(f"{message} Give the smooth fewer knots, with k=, or fewer levels.")
        if not widest.is_category or len(widest.keys) <= 2:
            raise place.error(f"{message} Use fewer terms or interactions.")
        name = ":".join(map(quoted, widest.expression.variables))
        raise widest.expression.place.error(
            f"{message} If {name} names animals or sites, write (1 | {name}) instead."
        )
    columns = [column for product in products for column in _columns(product)]
    labels = [column.label for column in columns]
    for label in {label for label in labels if labels.count(label) > 1}:
        raise place.error(f'Two coefficients would be called "{label}". Rename the column.')
    curves = list(dict.fromkeys(column.curve for column in columns))

    def rank(column: Column) -> int:
        return 2 + curves.index(column.curve) if column.is_bend else int(not column.is_indicator)

    return Coding(tuple(sorted(columns, key=rank)))


def _full_rank_products(
    terms: Sequence[Term], factors: Mapping[str, Factor]
) -> list[list[tuple[Factor, bool]]]:
    """Products of factors, each with whether it drops its first column to keep full rank.

    Formulaic decides, on a stand-in table: it needs to know only which factors span the
    intercept, and so never sees a user's names or values.
    """
    for term in terms:
        if len(term) > MOST_FACTORS_IN_A_TERM:
            raise term[-1].place.error(
                f"An interaction can have at most {MOST_FACTORS_IN_A_TERM} factors."
            )
    numbers = {label: number for number, label in enumerate(factors)}
    products = _products_by_number(
        tuple(tuple(numbers[f.label] for f in term) for term in terms),
        tuple(factor.spans_intercept for factor in factors.values()),
    )
    by_number = list(factors.values())
    return [[(by_number[number], reduced) for number, reduced in product] for product in products]


@lru_cache(maxsize=64)
def _products_by_number(
    terms: tuple[tuple[int, ...], ...], spans_intercept: tuple[bool, ...]
) -> list[list[tuple[int, bool]]]:
    """Cached, since a model's formulas often have one shape."""
    stand_in = {
        f"f{number}": pd.Categorical(["a", "b"]) if spans else [0.0, 1.0]
        for number, spans in enumerate(spans_intercept)
    }
    one = FormulaicFactor("1", eval_method="literal")
    formula = SimpleFormula(
        [FormulaicTerm([FormulaicFactor(f"f{n}") for n in term] or [one]) for term in terms]
    )
    matrix = formula.get_model_matrix(pd.DataFrame(stand_in, range(2)), output="numpy")
    return [
        [(int(scoped.factor.expr[1:]), scoped.reduced) for scoped in product.factors]
        for term in matrix.model_spec.structure or []
        for product in term.scoped_terms
    ]


def _columns(product: list[tuple[Factor, bool]]) -> Iterable[Column]:
    choices = [[(f, key, reduced) for key in f.keys[reduced:]] for f, reduced in product]
    # The first factor varies fastest, as in R and formulaic.
    for backwards in itertools.product(*reversed(choices)):
        parts = backwards[::-1]
        label = ":".join(_label(*part) for part in parts) or "Intercept"
        curve = ":".join(_label(f, "" if f.smooth else key, reduced) for f, key, reduced in parts)
        is_smooth = any(factor.smooth for factor, _ in product)
        yield Column(label, tuple((factor, key) for factor, key, _ in parts), curve * is_smooth)


def _label(factor: Factor, key: str, reduced: bool) -> str:
    if not key:
        return factor.label
    return f"{factor.label}[{'T.' if reduced and factor.is_category else ''}{key}]"
