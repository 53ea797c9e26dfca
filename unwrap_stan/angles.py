"""Angles and Bessel ratios for the package's own use, on arrays that already hold numbers."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import i0e, i1e

from unwrap_stan.errors import UnwrapError, suggestion

Array = NDArray[Any]
TAU = 2 * np.pi
TURNS = {"radians": TAU, "degrees": 360.0, "hours": 24.0, "year": 365.0}


def turn_length(units: str | float) -> float:
    """The length of one whole turn."""
    if isinstance(units, str):
        if units not in TURNS:
            raise UnwrapError(
                f'There is no unit "{units}". {suggestion(units, TURNS)} '
                "For any other unit, give the length of one turn as a number."
            )
        return TURNS[units]
    if isinstance(units, bool) or not isinstance(units, Real) or not 0 < float(units) < np.inf:
        raise UnwrapError(
            'units must be "radians", "degrees", "hours", "year" or the length of one turn '
            f"as a positive number, not {units!r}."
        )
    return float(units)


def wrap(angles: ArrayLike, *, units: str | float = "radians", positive: bool = False) -> Array:
    """Wrap angles onto [-half a turn, half a turn), or onto [0, turn) if `positive`."""
    turn = turn_length(units)
    start = 0 if positive else -turn / 2
    given = np.asarray(angles, dtype=float)
    # In place, since large temporary arrays cost more than the arithmetic.
    wrapped = np.asarray(given - start)
    wrapped /= turn
    np.floor(wrapped, out=wrapped)
    wrapped *= -turn
    wrapped += given
    # The remainder is slower, so it is kept for those that rounding has left outside. A tiny
    # negative one rounds up to a whole turn, which the second % removes.
    if not (wrapped.min(initial=start) >= start and wrapped.max(initial=start) < start + turn):
        outside = (wrapped < start) | (wrapped >= start + turn)
        wrapped[outside] = (given[outside] - start) % turn % turn + start
    return wrapped[()]


def arc_length(start: ArrayLike, end: ArrayLike, *, units: str | float = "radians") -> Array:
    """The length of the arc from `start` to `end`. From 0 to 360 degrees is the whole circle."""
    difference = np.asarray(end) - np.asarray(start)
    length = wrap(difference, units=units, positive=True)
    return np.where((length == 0) & (difference != 0), turn_length(units), length)


def kappa_to_resultant(kappa: ArrayLike) -> Array:
    """The mean resultant length of a von Mises distribution, I1(kappa) / I0(kappa).

    Examples
    --------
    >>> print(kappa_to_resultant(2).round(3))
    0.698
    """
    concentration = np.minimum(np.asarray(kappa, dtype=float), 1e300)
    if np.any(concentration < 0):
        raise UnwrapError("Kappa cannot be negative.")
    return i1e(concentration) / i0e(concentration)


def resultant_to_kappa(resultant: ArrayLike) -> Array:
    """The kappa of the von Mises distribution with this mean resultant length.

    Examples
    --------
    >>> print(resultant_to_kappa(0.698).round(2))
    2.0
    """
    length = np.asarray(resultant, dtype=float)
    if np.any((length < 0) | (length > 1)):
        raise UnwrapError("A mean resultant length lies between 0 and 1.")
    with np.errstate(divide="ignore"):
        kappa = rough_kappa(length)
    # From so near a start, Newton's method soon reaches rounding error.
    for _ in range(5):
        kappa = kappa + np.divide(
            length - kappa_to_resultant(kappa),
            resultant_slope(kappa),
            out=np.zeros_like(kappa),
            where=np.isfinite(kappa),
        )
    return kappa


def rough_kappa(length: Array) -> Array:
    """Within 7% of `resultant_to_kappa`, and far quicker."""
    return length * (2 - length**2) / (1 - length**2)


def resultant_slope(kappa: Array) -> Array:
    """The derivative of `kappa_to_resultant`, which is one heading's information on kappa."""
    moderate = np.clip(kappa, 1e-8, 1e4)
    resultant = kappa_to_resultant(moderate)
    # The exact form cancels to nothing at large kappa, where its series takes over.
    inverse = 1 / np.maximum(kappa, 1e4)
    series = inverse**2 / 2 + inverse**3 / 4
    return np.where(kappa < 1e4, 1 - resultant / moderate - resultant**2, series)


def near_mean(angles: Array, axis: int | tuple[int, ...] = 0, cycles: int = 1) -> Array:
    """Radians moved by whole turns, or for `cycles=2` half turns, to lie nearest to their mean."""
    # The centre only picks each angle's turn, and single precision finds it many times sooner.
    rough = (cycles * angles).astype(np.float32)
    sine, cosine = (f(rough).mean(axis=axis, dtype=float, keepdims=True) for f in (np.sin, np.cos))
    centre = np.arctan2(sine, cosine)
    return angles - TAU / cycles * np.floor((cycles * angles - centre) / TAU + 0.5)


def check_probability(prob: float) -> None:
    if not isinstance(prob, Real) or not 0 < prob < 1:
        raise UnwrapError(f"prob must lie between 0 and 1, such as 0.95, not {prob!r}.")
