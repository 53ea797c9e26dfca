"""Angles and Bessel ratios in NumPy. Angles are in radians unless given `units=`."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import i0e, i1e

from unwrap_stan.errors import UnwrapError, suggestion

__all__ = [
    "arc_probability",
    "hdi",
    "kappa_to_resultant",
    "mean",
    "resultant_to_kappa",
    "sd",
    "variance",
    "wrap",
]

Array = NDArray[Any]
TAU = 2 * np.pi
TURNS = {"radians": TAU, "degrees": 360.0, "hours": 24.0}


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
            'units must be "radians", "degrees", "hours" or the length of one turn '
            f"as a positive number, not {units!r}."
        )
    return float(units)


def wrap(angles: ArrayLike, *, units: str | float = "radians", positive: bool = False) -> Array:
    """Wrap angles onto [-half a turn, half a turn), or onto [0, turn) if `positive`.

    Examples
    --------
    >>> wrap([190, 360], units="degrees")
    array([-170.,    0.])
    """
    turn = turn_length(units)
    start = 0 if positive else -turn / 2
    given = np.asarray(angles, dtype=float)
    wrapped = np.asarray(given - turn * np.floor((given - start) / turn))
    # The remainder is slower, so it is kept for those that rounding has left outside. A tiny
    # negative one rounds up to a whole turn, which the second % removes.
    outside = (wrapped < start) | (wrapped >= start + turn)
    wrapped[outside] = (given[outside] - start) % turn % turn + start
    return wrapped[()]


def mean(
    angles: ArrayLike,
    axis: int | None = None,
    *,
    weights: ArrayLike | None = None,
    units: str | float = "radians",
) -> Array:
    """The mean direction, within half a turn of zero.

    Examples
    --------
    >>> print(mean([350, 30], units="degrees").round(6))
    10.0
    """
    direction = np.angle(_mean_vector(angles, axis, weights, units))
    return wrap(direction * turn_length(units) / TAU, units=units)


def variance(
    angles: ArrayLike,
    axis: int | None = None,
    *,
    weights: ArrayLike | None = None,
    units: str | float = "radians",
) -> Array:
    """One minus the mean resultant length: 0 for equal angles, 1 for balanced ones.

    Examples
    --------
    >>> print(variance([0, 120], units="degrees").round(6))
    0.5
    """
    return np.maximum(1 - np.abs(_mean_vector(angles, axis, weights, units)), 0)


def sd(
    angles: ArrayLike,
    axis: int | None = None,
    *,
    weights: ArrayLike | None = None,
    units: str | float = "radians",
) -> Array:
    """The circular standard deviation, sqrt(-2 log R) for the mean resultant length R.

    Examples
    --------
    >>> print(sd([359, 1], units="degrees").round(3))
    1.0
    """
    with np.errstate(divide="ignore"):
        log_resultant = np.log1p(-variance(angles, axis, weights=weights, units=units))
    return np.sqrt(np.abs(2 * log_resultant)) * turn_length(units) / TAU


def hdi(
    angles: ArrayLike,
    prob: float = 0.95,
    axis: int | None = None,
    *,
    units: str | float = "radians",
) -> tuple[Array, Array]:
    """The shortest arc that holds `prob` of the angles.

    It runs in the positive sense from the first end to the second, so across the seam the
    first is the larger.

    Examples
    --------
    >>> lower, upper = hdi([170, 175, 180, -175, 0], prob=0.8, units="degrees")
    >>> print(lower, upper)
    170.0 -175.0
    """
    check_probability(prob)
    ordered = np.moveaxis(np.sort(wrap(angles, units=units), axis=axis), axis or 0, 0)
    if not len(ordered):
        raise UnwrapError("An interval needs at least one angle.")
    # 0.55 * 100 is a hair over 55, which must not count as 56.
    steps = int(np.ceil(prob * len(ordered) * (1 - 1e-12))) - 1
    ends = np.roll(ordered, -steps, axis=0)
    lengths = ends - ordered
    # An arc that passes the seam and ends on a tie with its start is a whole turn long.
    lengths[len(ordered) - steps :] += turn_length(units)
    shortest = lengths.argmin(axis=0, keepdims=True)
    lower, upper = (np.take_along_axis(end, shortest, axis=0)[0] for end in (ordered, ends))
    missing = np.where(np.isnan(ordered[-1]), np.nan, 0)
    return lower + missing, upper + missing


def arc_probability(
    angles: ArrayLike,
    start: float,
    end: float,
    axis: int | None = None,
    *,
    units: str | float = "radians",
) -> Array:
    """The share of angles on the arc that runs in the positive sense from `start` to `end`.

    Examples
    --------
    >>> print(arc_probability([355, 5, 90, 180], 350, 10, units="degrees"))
    0.5
    """
    along = wrap(np.asarray(angles) - start, units=units, positive=True)
    inside = np.where(np.isnan(along), np.nan, along <= arc_length(start, end, units=units))
    return inside.mean(axis=axis)


def arc_length(start: ArrayLike, end: ArrayLike, *, units: str | float = "radians") -> Array:
    """The length of the arc from `start` to `end`. From 0 to 360 degrees is the whole circle."""
    length = wrap(np.subtract(end, start), units=units, positive=True)
    return np.where((length == 0) & np.not_equal(start, end), turn_length(units), length)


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
        kappa = length * (2 - length**2) / (1 - length**2)
    # That start is within 7% of the root, so Newton's method soon reaches rounding error.
    for _ in range(5):
        kappa = kappa + np.divide(
            length - kappa_to_resultant(kappa),
            resultant_slope(kappa),
            out=np.zeros_like(kappa),
            where=np.isfinite(kappa),
        )
    return kappa


def resultant_slope(kappa: Array) -> Array:
    """The derivative of `kappa_to_resultant`, which is one heading's information on kappa."""
    moderate = np.clip(kappa, 1e-8, 1e4)
    resultant = kappa_to_resultant(moderate)
    # The exact form cancels to nothing at large kappa, where its series takes over.
    inverse = 1 / np.maximum(kappa, 1e4)
    series = inverse**2 / 2 + inverse**3 / 4
    return np.where(kappa < 1e4, 1 - resultant / moderate - resultant**2, series)


def near_mean(angles: Array, axis: int | tuple[int, ...] = 0, folds: int = 1) -> Array:
    """Radians moved by whole turns, or for `folds=2` half turns, to lie nearest to their mean."""
    centre = np.angle(np.exp(1j * folds * angles).mean(axis=axis, keepdims=True))
    return (centre + wrap(folds * angles - centre)) / folds


def check_probability(prob: float) -> None:
    if not isinstance(prob, Real) or not 0 < prob < 1:
        raise UnwrapError(f"prob must lie between 0 and 1, such as 0.95, not {prob!r}.")


def _mean_vector(
    angles: ArrayLike, axis: int | None, weights: ArrayLike | None, units: str | float
) -> Array:
    radians = np.asarray(angles, dtype=float) * TAU / turn_length(units)
    shares = None if weights is None else np.asarray(weights, dtype=float)
    if shares is not None and ((shares < 0).any() or not shares.any()):
        raise UnwrapError("Weights cannot be negative, or all zero.")
    if not (radians.size if axis is None else radians.shape[axis]):
        raise UnwrapError("An average needs at least one angle.")
    try:
        return np.average(np.exp(1j * radians), axis=axis, weights=shares)
    except (TypeError, ValueError) as error:
        raise UnwrapError(f"Give the weights as one for each angle. {error}") from error
