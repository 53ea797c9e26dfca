"""A column of angles, checked against the unit that the user gave for it."""

import pandas as pd

from unwrap_stan.circular import TAU
from unwrap_stan.design.columns import as_numbers, found
from unwrap_stan.errors import DataError, warn
from unwrap_stan.spec.spec import Spec

# Rounding can put a whole turn just past 2 pi.
_ROUNDED_TURN = 6.3


def as_angles(spec: Spec, column: pd.Series) -> pd.Series:
    """Floats in the model's units."""
    units, name = spec.units, column.name
    angles = as_numbers(column, clock_times=units.name == "hours")
    size = angles.abs()
    if spec.arguments["units"] is None and size.max() > _ROUNDED_TURN:
        likely = "hours" if angles.min() >= 0 and 12 < size.max() <= 24 else "degrees"
        raise DataError(
            f'Column "{name}" has {found(angles, size > _ROUNDED_TURN)}, beyond 2 pi, so it is '
            f'not in radians. It looks like {likely}: if so, give units="{likely}". '
            "Set any code for missing to NaN."
        )
    # A heading plus a correction can pass one turn. Past two it is a code or another unit.
    if size.max() > 2 * units.turn:
        raise DataError(
            f'Column "{name}" has {found(angles, size > 2 * units.turn)}, over two whole turns '
            f"in {units.name}. Check the units, and set any code for missing to NaN. If the "
            "values are real, wrap them with us.circular.wrap."
        )
    if set(angles[angles < 0]) in ({-9}, {-99}) and angles.max() > units.turn / 2:
        raise DataError(
            f'Column "{name}" has {found(angles, angles < 0)}, and no other negative angle. If '
            "that is a code for missing, set it to NaN. If it is real, wrap the column with "
            "us.circular.wrap."
        )
    return angles


def as_response(spec: Spec, column: pd.Series) -> pd.Series:
    if pd.api.types.is_bool_dtype(column):
        raise DataError(f'Column "{column.name}" holds True and False, not angles.')
    angles = as_angles(spec, column)
    if spec.units.turn > 10 * TAU and _look_like_radians(angles):
        warn(
            f'Column "{column.name}" lies between {angles.min():.2f} and {angles.max():.2f}, as '
            f"radians would, but is read as {spec.units.name}. If it is in radians, give "
            'units="radians".'
        )
    return angles


def _look_like_radians(angles: pd.Series) -> bool:
    least, most = angles.min(), angles.max()
    if (angles % 1 == 0).all():
        return False
    if least < 0 < most:
        # Errors of a fraction of a degree on either side of zero are real.
        return max(-least, most) <= _ROUNDED_TURN / 2 and most - least > 1
    return max(-least, most) <= _ROUNDED_TURN
