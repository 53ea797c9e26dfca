"""One column of a table, as people really save it, turned into one of four clean types.

Clean columns are bool, int64, float64 or categories with text labels. Whatever could be read in
two ways is an error that names the column, the rows and the fix.
"""

import datetime
import re
import unicodedata
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from unwrap_stan.errors import DataError, listing
from unwrap_stan.spec.expressions import Use

_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_CLOCK = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_WORDS_FOR_MISSING = frozenset({"-", "--", "?", ".", "n/a", "n.a.", "#n/a", "nan", "<na>"})


def tidy(text: object) -> str:
    """Text without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", str(text)).replace("\ufeff", "").split())


def label_of(value: object) -> str:
    """A level's label, the same for 5, 5.0 and "5"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return tidy(value)


def is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_number(value: object) -> bool:
    """Whether it is a number, or text that spells one."""
    return not np.isnan(_number(value))


def without_blanks(column: pd.Series) -> pd.Series:
    """The column with blank text as missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    try:
        blanks = [value for value in column.unique() if isinstance(value, str) and not tidy(value)]
    except TypeError:
        raise DataError(f'Column "{column.name}" holds lists or arrays, not values.') from None
    return column.mask(column.isin(blanks)) if blanks else column


def where_present(column: pd.Series, read: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """A column's values read as numbers, with NaN in its gaps."""
    numbers, is_present = np.full(len(column), np.nan), column.notna().to_numpy()
    if is_present.any():
        numbers[is_present] = read(column[is_present])
    return pd.Series(numbers, column.index, name=column.name)


def clean(column: pd.Series, use: Use) -> pd.Series:
    """A column with no missing values, as the type that its use calls for."""
    if is_categorical(column) and use is not Use.NUMBERS:
        return as_categories(column)
    if not pd.api.types.is_numeric_dtype(column):
        column = column.astype(object).infer_objects()
    if pd.api.types.is_bool_dtype(column):
        return column.astype(bool)
    if pd.api.types.is_integer_dtype(column):
        return column.astype(np.int64)
    if use is Use.NUMBERS or pd.api.types.is_numeric_dtype(column):
        return as_numbers(column)
    if use is Use.EITHER:
        _refuse_numbers_as_text(column)
    _refuse_mistyped_levels(column)
    return as_categories(column)


def as_categories(column: pd.Series) -> pd.Series:
    """Text labels: in a categorical column's own order, and otherwise sorted."""
    codes, values = pd.factorize(column, sort=column.dtype != object)
    labels = [label_of(value) for value in values]
    levels = list(dict.fromkeys(labels))
    if column.dtype == object:
        levels.sort()
    recoded = pd.Index(levels, dtype=object).get_indexer(labels)[codes]
    return pd.Series(pd.Categorical.from_codes(recoded, levels), column.index, name=column.name)


def as_numbers(column: pd.Series, *, clock_times: bool = False) -> pd.Series:
    """Finite floats. With `clock_times`, a time of day is read as hours."""
    if pd.api.types.is_complex_dtype(column):
        raise DataError(f'Column "{column.name}" holds complex numbers.')
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.astype(float)
    else:
        codes, values = pd.factorize(column.astype(object))
        _refuse_ambiguous_commas(column, [tidy(value) for value in values])
        read = [_hours(value) if clock_times else np.nan for value in values]
        read = [
            _number(v) if np.isnan(hours) else hours for v, hours in zip(values, read, strict=True)
        ]
        numbers = pd.Series(np.array(read)[codes], column.index, name=column.name)
    unread = ~np.isfinite(numbers.to_numpy())
    if unread.any():
        is_time = not np.isnan(_hours(column[unread].iloc[0]))
        raise DataError(
            f'Column "{column.name}" must hold finite numbers, but has {found(column, unread)}. '
            + (
                'Times of day are read only as a response with units="hours". '
                "Otherwise convert them to numbers, such as hours since a start."
                if is_time
                else "Correct these values, or set them to NaN to drop their rows."
            )
        )
    return numbers


def found(column: pd.Series, where: Any) -> str:
    """Some values of a column and their rows, for an error."""
    chosen = column[np.asarray(where)]
    rows = "row" if len(chosen) == 1 else "rows"
    return f"{listing(chosen.drop_duplicates().tolist(), 5)} in {rows} {listing(chosen.index, 5)}"


def _number(value: object) -> float:
    if isinstance(value, Real):
        return float(value)
    text = tidy(value).replace("\N{MINUS SIGN}", "-")
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    try:
        return np.nan if "_" in text else float(text)
    except ValueError:
        return np.nan


def _hours(value: object) -> float:
    if isinstance(value, datetime.timedelta):
        return value.total_seconds() / 3600
    if isinstance(value, datetime.time | datetime.datetime):
        return value.hour + value.minute / 60 + (value.second + value.microsecond / 1e6) / 3600
    if clock := _CLOCK.fullmatch(tidy(value)):
        return int(clock[1]) + int(clock[2]) / 60 + float(clock[3] or 0) / 3600
    return np.nan


def _refuse_ambiguous_commas(column: pd.Series, texts: list[str]) -> None:
    commas = [text for text in texts if _DECIMAL_COMMA.fullmatch(text)]
    thousands = [text for text in commas if _THOUSANDS_COMMA.fullmatch(text)]
    has_points = any("." in text for text in texts)
    if (thousands and thousands == commas) or (commas and has_points):
        raise DataError(
            f'Column "{column.name}" has {found(column, column.map(tidy).isin(commas))}, where '
            "a comma could mark decimals or thousands. Read the file again with "
            'decimal="," or thousands=",".'
        )


def _refuse_numbers_as_text(column: pd.Series) -> None:
    name = column.name
    counts = column.value_counts()
    as_levels = f"If they are categories, write C({name}) in the formula."
    if all(
        not np.isnan(_hours(value)) or isinstance(value, datetime.date) for value in counts.index
    ):
        raise DataError(
            f'Column "{name}" holds dates or times. Convert them to numbers, such as days since '
            f"a start. {as_levels}"
        )
    words = [value for value in counts.index if not is_number(value)]
    if words and counts.loc[words].sum() < len(column) / 2:
        raise DataError(
            f'Column "{name}" holds numbers, but also {found(column, column.isin(words))}. '
            f"Correct these values or set them to NaN, and use pandas.to_numeric. {as_levels}"
        )
    if not words and {label_of(value) for value in counts.index} != {"0", "1"}:
        raise DataError(
            f'Column "{name}" holds numbers stored as text, such as {listing(counts.index[:3])}. '
            f'If they are amounts, use pandas.to_numeric, or read the file with decimal=",". '
            f"{as_levels}"
        )


def _refuse_mistyped_levels(column: pd.Series) -> None:
    spellings: dict[str, set[str]] = {}
    for label in map(label_of, column.unique()):
        spellings.setdefault(label.casefold(), set()).add(label)
    confirm = 'If they are meant, make the column categorical with .astype("category").'
    for folded, labels in spellings.items():
        if len(labels) > 1:
            rarest = column.map(label_of).value_counts().loc[sorted(labels)].idxmin()
            raise DataError(
                f'Column "{column.name}" has the levels {listing(sorted(labels))}, which differ '
                f"only in case: {found(column, column.map(label_of) == rarest)}. "
                f"Give them one spelling. {confirm}"
            )
        # Beside "+", a "-" is a treatment.
        if folded in _WORDS_FOR_MISSING and "+" not in spellings:
            raise DataError(
                f'Column "{column.name}" has {found(column, column.map(label_of).isin(labels))}, '
                f"which may mean missing. Set such values to NaN to drop their rows. {confirm}"
            )
