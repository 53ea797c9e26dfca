"""What ArviZ's schema asks of a fit beside its draws: attributes, units and one more statistic."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

import xarray as xr

from unwrap_stan.design.coefficients import Measure
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.spec.units import Units
from unwrap_stan.versions import version

# The CF conventions for netCDF give a plain number this unit.
NO_UNIT = "1"


def with_schema(groups: Mapping[str, xr.Dataset], fitted: Fitted) -> dict[str, xr.Dataset]:
    """The groups of a new fit, with all that the schema adds to them."""
    completed = {name: with_attributes(group, fitted) for name, group in groups.items()}
    completed["posterior"] = with_units(completed["posterior"], _posterior_units(fitted))
    if "observed_data" in completed:
        observed, unit = completed["observed_data"], unit_attribute(fitted.design.spec.units)
        completed["observed_data"] = with_units(observed, dict.fromkeys(map(str, observed), unit))
    if "tree_depth" in (stats := completed["sample_stats"]):
        reached = stats["tree_depth"] >= fitted.record.max_treedepth
        completed["sample_stats"] = stats.assign(reached_max_treedepth=reached)
    return completed


def with_attributes(group: xr.Dataset, fitted: Fitted) -> xr.Dataset:
    """The group, with a record of when it was made and by what."""
    attributes: dict[str, object] = {
        "created_at": datetime.now(UTC).isoformat(),
        "creation_library": "unwrap-stan",
        "creation_library_version": version("unwrap-stan"),
        "creation_library_language": "Python",
    }
    versions = fitted.record.versions
    if sampler := next((name for name in ("stanli", "cmdstan") if name in versions), None):
        attributes |= {"inference_library": sampler, "inference_library_version": versions[sampler]}
    if "draw" in group.dims:
        attributes["sample_dims"] = ["chain", "draw"]
    return group.assign_attrs(attributes)


def with_units(group: xr.Dataset, units: Mapping[str, str]) -> xr.Dataset:
    """The group, with the attribute `units` on each variable that is named."""
    group = group.copy()
    for name, unit in units.items():
        group.variables[name].attrs["units"] = unit
    return group


def unit_attribute(units: Units) -> str:
    """The singular, because xarray may read a variable in "hours" or "days" as a duration."""
    return units.name.removesuffix("s")


def _posterior_units(fitted: Fitted) -> dict[str, str]:
    """Draws are in radians whatever the model's units. An edited program's additions get none."""
    angular: dict[str, dict[str, bool]] = defaultdict(dict)
    for c in fitted.coefficients(effects=True):
        if c.kind in ("b", "sd", "cor", "r"):
            angular[c.variable][c.label] = c.measure is not Measure.PLAIN
    return {variable: _unit_of(is_angle) for variable, is_angle in angular.items()}


def _unit_of(is_angle: Mapping[str, bool]) -> str:
    if all(is_angle.values()):
        return "radian"
    # Under the arctan link, only the intercept is an angle.
    angles = [label for label, found in is_angle.items() if found]
    return f"radian for {', '.join(angles)}, and otherwise {NO_UNIT}" if angles else NO_UNIT
