"""The user's table, cut to the columns and rows that the model uses."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from unwrap_stan.circular import TAU, Array
from unwrap_stan.design.columns import (
    as_categories,
    as_numbers,
    clean,
    found,
    is_categorical,
    tidy,
    without_blanks,
)
from unwrap_stan.errors import DataError, suggestion, warn
from unwrap_stan.spec.expressions import Use
from unwrap_stan.spec.place import Place
from unwrap_stan.spec.spec import Spec


@dataclass(frozen=True)
class Table:
    """Clean columns under the names that the formulas use, with the response in its units.

    `kept` marks these rows among those that the user gave.
    """

    rows: pd.DataFrame
    kept: Array


def as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    try:
        # Polars and Arrow tables lose their column names in pandas' constructor.
        return data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise DataError(
            f"data must be a table, such as pandas.read_csv gives, not a {type(data).__name__}: "
            f"{error}"
        ) from error


def read_table(spec: Spec, frame: pd.DataFrame) -> Table:
    """A table with no response is accepted, since headings can be simulated for it."""
    uses: dict[str, Use] = {}
    columns = {}
    for name, use, place in spec.uses:
        uses[name] = max(use, uses.get(name, use))
        columns[name] = find_column(frame, name, place)
    if spec.counts is not None:
        columns[spec.counts] = find_column(frame, spec.counts)
    response = spec.response.label
    if _has_response(spec, frame, others=columns):
        columns[response] = find_column(frame, response, spec.response.place)
    given = pd.DataFrame(
        {name: without_blanks(column).array for name, column in columns.items()}, frame.index
    )
    kept = _complete_rows(given)
    if spec.counts is not None:
        kept[kept] = _counts(given[spec.counts][kept]) > 0
    if not kept.any():
        raise DataError("The table has no rows with every value that the model uses.")
    rows = given[kept].copy()
    for name, use in uses.items():
        rows[name] = clean(rows[name], use).array
    if spec.counts is not None:
        rows[spec.counts] = _counts(rows[spec.counts])
    if response in rows:
        rows[response] = _response(spec, rows[response])
    return Table(rows, kept)


def read_like(fitted: pd.DataFrame, frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The named columns of a new table, each read as the fitted table's column was."""
    columns = {}
    for name in names:
        column = without_blanks(find_column(frame, name))
        if column.isna().any():
            raise DataError(
                f'Column "{name}" of the new table has {found(column, column.isna())}. '
                "Fill or drop these rows."
            )
        is_labels = is_categorical(fitted[name])
        columns[name] = (as_categories(column) if is_labels else clean(column, Use.NUMBERS)).array
    return pd.DataFrame(columns, frame.index)


def find_column(frame: pd.DataFrame, name: str, place: Place | None = None) -> pd.Series:
    matches = _positions(frame, name)
    if len(matches) == 1:
        return frame.iloc[:, matches[0]].rename(name)
    if matches:
        raise DataError(f'The table has {len(matches)} columns called "{name}". Rename them.')
    raise no_such_column(frame, name, place)


def column_name(frame: pd.DataFrame, name: str) -> Any:
    """The name as the table spells it, if it has the column."""
    return next((frame.columns[i] for i in _positions(frame, name)), name)


def no_such_column(frame: pd.DataFrame, name: str, place: Place | None) -> Exception:
    message = f'There is no column "{name}". {suggestion(name, map(str, frame.columns))}'
    return place.error(message) if place else DataError(message)


def _positions(frame: pd.DataFrame, name: str) -> list[int]:
    exact = [i for i, column in enumerate(frame.columns) if str(column) == name]
    return exact or [i for i, column in enumerate(frame.columns) if tidy(column) == tidy(name)]


def _has_response(spec: Spec, frame: pd.DataFrame, others: Iterable[str]) -> bool:
    """A response that is absent, with a near spelling present, is a slip and not a plan."""
    name = spec.response.label
    if _positions(frame, name):
        return True
    unused = [str(column).casefold() for column in frame.columns if column not in others]
    if difflib.get_close_matches(name.casefold(), unused, cutoff=0.8):
        raise no_such_column(frame, name, spec.response.place)
    return False


def _complete_rows(given: pd.DataFrame) -> Array:
    missing = given.isna()
    complete = ~missing.any(axis=1).to_numpy()
    if complete.any() and not complete.all():
        by_column = ", ".join(
            f"{count} in {name}" for name, count in missing.sum().items() if count
        )
        warn(f"Dropped {(~complete).sum()} of {len(given)} rows with missing values ({by_column}).")
    return complete


def _counts(column: pd.Series) -> Array:
    counts = as_numbers(column).to_numpy()
    wrong = (counts < 0) | (counts % 1 != 0) | (counts > 1e9)
    if wrong.any():
        raise DataError(
            f'Column "{column.name}" must hold whole numbers of headings, from 0 to a billion, '
            f"but has {found(column, wrong)}."
        )
    return counts.astype(np.int64)


def _response(spec: Spec, column: pd.Series) -> Array:
    if pd.api.types.is_bool_dtype(column):
        raise DataError(f'Column "{column.name}" holds True and False, not angles.')
    units, name = spec.units, column.name
    numbers = as_numbers(column, clock_times=units.name == "hours")
    angles = numbers.to_numpy()
    size = np.abs(angles)
    # Rounding can put a whole turn just past 2 pi.
    if spec.arguments["units"] is None and size.max() > 6.3:
        likely = "hours" if angles.min() >= 0 and 12 < size.max() <= 24 else "degrees"
        raise DataError(
            f'Column "{name}" has {found(numbers, size > 6.3)}, beyond 2 pi, so it is not in '
            f'radians. It looks like {likely}: if so, give units="{likely}".'
        )
    # A heading plus a correction can pass one turn. Past two it is a code or another unit.
    if size.max() > 2 * units.turn:
        raise DataError(
            f'Column "{name}" has {found(numbers, size > 2 * units.turn)}, over two whole turns '
            f"in {units.name}. Check the units, and set any code for missing to NaN. If the "
            "values are real, wrap them with us.circular.wrap."
        )
    fills_radians = size.max() <= 6.3 and np.ptp(angles) <= 6.3 and np.any(angles % 1 != 0)
    if units.turn > 10 * TAU and fills_radians and (np.ptp(angles) > 5.5 or angles.min() > 0):
        warn(
            f'Column "{name}" lies between {angles.min():.2f} and {angles.max():.2f}, as radians '
            f'would, but is read as {units.name}. If it is in radians, give units="radians".'
        )
    return angles
