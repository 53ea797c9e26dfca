"""The mean and interval of some draws, on the line or on the circle, in the user's units."""

from dataclasses import dataclass

import numpy as np

from unwrap_stan import circular
from unwrap_stan.circular import Array
from unwrap_stan.design.coefficients import Measure
from unwrap_stan.design.design import Design
from unwrap_stan.spec.units import Units


@dataclass(frozen=True)
class Interval:
    """On the circle it runs in the positive sense from `lower` to `upper`."""

    mean: float
    sd: float
    lower: float
    upper: float
    unit: str
    undetermined: bool


def interval(draws: Array, measure: Measure, prob: float, units: Units, design: Design) -> Interval:
    """The shortest arc for an angle, and the central interval for anything else."""
    circular.check_probability(prob)
    unit = "" if measure is Measure.PLAIN else units.name
    if measure.is_circular:
        ends = circular.hdi(draws, prob)
        mean, lower, upper = in_units(
            np.array([circular.mean(draws), *ends]), measure, units, design
        )
        sd = float(units.from_radians(circular.sd(draws)))
        return Interval(mean, sd, lower, upper, unit, bool(circular.arc_length(*ends) > np.pi))
    values = in_units(draws, measure, units, design)
    lower, upper = np.quantile(values, [(1 - prob) / 2, (1 + prob) / 2])
    return Interval(values.mean(), values.std(), lower, upper, unit, False)


def in_units(values: Array, measure: Measure, units: Units, design: Design) -> Array:
    """From the program's units. A direction takes the response's range, and a turn is signed."""
    if measure.is_circular:
        positive = measure is Measure.DIRECTION and design.reports_positive
        return units.wrapped(values, positive=positive)
    return units.from_radians(values) if measure is Measure.ANGULAR else values
