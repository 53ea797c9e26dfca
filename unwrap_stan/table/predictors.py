"""A column that a formula's terms read: as an angle, an amount, or the mark of a condition."""

from collections.abc import Collection

import pandas as pd

from unwrap_stan.errors import DataError
from unwrap_stan.spec.angle_uses import AngleUse, angle_uses
from unwrap_stan.spec.expressions import Use
from unwrap_stan.spec.spec import Spec
from unwrap_stan.table.angle_terms import check_unit
from unwrap_stan.table.angles import angles_in, as_angles, refuse_codes_among_angles
from unwrap_stan.table.columns import (
    as_numbered_levels,
    clean,
    is_categorical,
    numbers_in,
    refuse_codes,
)


def as_predictor(spec: Spec, column: pd.Series, use: Use) -> pd.Series:
    if _is_numbered(column) and _could_mark_conditions(spec, column):
        column = pd.Series(column.to_numpy(), column.index, name=column.name)
    column = clean(with_angles_as_numbers(spec, column), use)
    if is_categorical(column):
        return column
    as_angle = _uses_as_angle(spec, column)
    if any(one.function == "offset" for one in as_angle):
        return as_angles(spec, column)
    if as_angle:
        refuse_codes_among_angles(column.astype(float), as_angle[0].turn)
    refuse_codes(column)
    if as_angle:
        check_unit(column.astype(float), as_angle)
    # A slope through two values fits equally well with any whole turn added between them.
    is_few = column.iloc[:100].nunique() <= 2
    if is_few and _are_two_codes(column.unique()) and _could_mark_conditions(spec, column):
        return as_numbered_levels(column)
    return column


def with_angles_as_numbers(spec: Spec, column: pd.Series) -> pd.Series:
    """Clock times, compass points and dates, in the unit that the formulas take the column in."""
    as_angle = _uses_as_angle(spec, column)
    if not as_angle or numbers_in(column).notna().all():
        return column
    first, *others = (angles_in(column, turn) for turn in {one.turn for one in as_angle})
    mentions = sum(name == column.name and use is not Use.LABELS for name, use, _ in spec.uses)
    as_angles_only = mentions == sum(one.columns.count(str(column.name)) for one in as_angle)
    if not as_angles_only or not all(map(first.equals, others)):
        raise DataError(
            f'Column "{column.name}" does not hold plain numbers, and the formulas take it in more '
            "than one unit. Give each use its own copy of the column."
        )
    return first


def _uses_as_angle(spec: Spec, column: pd.Series) -> list[AngleUse]:
    return [use for use in angle_uses(spec) if column.name in use.columns]


def _is_numbered(column: pd.Series) -> bool:
    """Whether it is as `as_numbered_levels` leaves two values. `power` reads such columns again."""
    if not (is_categorical(column) and column.cat.ordered):
        return False
    levels = column.cat.categories
    return levels.dtype.kind in "if" and levels.is_monotonic_increasing and _are_two_codes(levels)


def _are_two_codes(distinct: Collection[float]) -> bool:
    """Zero and one are already an indicator."""
    return len(distinct) == 2 and set(distinct) != {0, 1}


def _could_mark_conditions(spec: Spec, column: pd.Series) -> bool:
    """Not where it is computed with, or where a prior names its slope."""
    name = str(column.name)
    mentions = [
        expression
        for formula in spec.formulas.values()
        for expression in (*formula.factors, *formula.offsets)
        if name in expression.variables
    ]
    is_bare = all(e.column or (e.function == "C" and e.lone_column) for e in mentions)
    named_terms = (key.partition("[")[2].removesuffix("]") for key in spec.priors)
    has_prior = any(name in map(str.strip, term.split(":")) for term in named_terms)
    return is_bare and not has_prior and name != spec.time
