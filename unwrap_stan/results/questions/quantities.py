"""The quantities that the tables report, from the averages behind each condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from unwrap_stan.circular import Array
from unwrap_stan.design.coefficients import Measure
from unwrap_stan.errors import UnwrapError
from unwrap_stan.forward.population import Key, directions_of, folds_of
from unwrap_stan.results.questions.setting import Setting
from unwrap_stan.spec.units import Units


@dataclass(frozen=True)
class Quantity:
    """`draws` by conditions or comparisons, in the program's units.

    `undetermined` marks those that are so for a reason that their own draws need not show.
    """

    draws: Array
    measure: Measure = Measure.PLAIN
    undetermined: Array | bool = False


def quantities(
    setting: Setting, averages: Mapping[Key, Array], toward: float | None = None
) -> dict[str, Quantity]:
    """In the order of the tables. `toward` is in radians."""
    found = directions(setting, averages)
    deviations = [quantity.draws - (toward or 0.0) for quantity in found.values()]
    found |= {name: Quantity(x) for (kind, name), x in averages.items() if kind == "typical"}
    found |= resultants(setting, averages)
    if deviations:
        folds = folds_of(setting.design)
        within = np.maximum(found["resultant_within"].draws, np.finfo(float).tiny)
        found["circular_sd"] = Quantity(np.sqrt(-2 * np.log(within)) / folds, Measure.ANGULAR)
    if toward is not None:
        for suffix, deviation in zip(_suffixes(setting).values(), deviations, strict=True):
            found[f"deviation{suffix}"] = Quantity(deviation, Measure.TURN)
        unit_vector = np.exp(1j * folds_of(setting.design) * toward)
        found["component"] = Quantity((averages["vector", "heading"] / unit_vector).real)
    return found


def directions(setting: Setting, averages: Mapping[Key, Array]) -> dict[str, Quantity]:
    measure = Measure.TURN if setting.origins else Measure.DIRECTION
    return {
        name if suffix else "direction": Quantity(
            np.angle(averages["vector", name]) / folds_of(setting.design), measure
        )
        for name, suffix in _suffixes(setting).items()
    }


def resultants(setting: Setting, averages: Mapping[Key, Array]) -> dict[str, Quantity]:
    keys = {
        "resultant_within": ("length", "heading"),
        **{f"resultant_between{end}": ("agreement", n) for n, end in _suffixes(setting).items()},
        "resultant_pooled": ("vector", "heading"),
    }
    return {
        name: Quantity(np.minimum(np.abs(averages[key]), 1))
        for name, key in keys.items()
        if key in averages
    }


def read_direction(name: str, value: float, units: Units) -> float:
    """An argument that is a direction, in radians."""
    if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(value):
        raise UnwrapError(f"{name} is a direction in {units.name}, as a number, not {value!r}.")
    if abs(value) > 2 * units.turn:
        raise UnwrapError(
            f"{name}={value} is over two whole turns in {units.name}. "
            "Convert it, or name its unit with units=."
        )
    return value * units.radians


def _suffixes(setting: Setting) -> dict[str, str]:
    """What tells the quantities of each direction apart: nothing, if there is just one."""
    names = directions_of(setting.design)
    return {name: f"_{name}" if len(names) > 1 else "" for name in names}
