"""Stan's output as xarray datasets, with labelled dimensions and angles that have no seam."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import xarray as xr

from unwrap_stan.angles import Array, near_mean
from unwrap_stan.design.design import Design


def known_variables(design: Design) -> dict[str, tuple[dict[str, list[str]], int]]:
    """Each variable's dimensions with their labels, and how many of its terms are angles."""
    known = {}
    for name, predictor in design.predictors.items():
        if len(predictor.coding):
            known[f"b_{name}"] = {f"term_{name}": predictor.coding.labels}, predictor.angles
        if predictor.coding.smooths:
            known[f"sd_{name}"] = {f"term_sd_{name}": predictor.coding.smooths}, 0
    for effects in design.effects:
        name, labels, grouping = effects.name, effects.coding.labels, effects.grouping
        term = {f"term_{name}": labels}
        by_stratum = {f"term_{name}_by": effects.sd_labels}
        known[f"sd_{name}"] = by_stratum if effects.is_stratified else term, 0
        if effects.is_correlated:
            known[f"cor_{name}"] = term | {f"term_{name}_other": labels}, 0
        known[f"r_{name}"] = {grouping.name: grouping.labels} | term, effects.angles
    return known


def with_all_dimensions(design: Design, variables: Mapping[str, Array]) -> dict[str, Array]:
    """Draws by chain. Stan has a scalar for a lone intercept, and results need its term's axis."""
    full = dict(variables)
    for name, (dimensions, _) in known_variables(design).items():
        *shape, terms = map(len, dimensions.values())
        if terms == 1 and name in full and list(full[name].shape[2:]) == shape:
            full[name] = full[name][..., None]
    return full


def lacking_variables(design: Design, variables: Mapping[Any, Any]) -> set[str]:
    """The model's variables that an edited program left out, or gave another shape."""
    return {
        name
        for name, (dimensions, _) in known_variables(design).items()
        if name not in variables
        or variables[name].shape[2:] != tuple(map(len, dimensions.values()))
    }


def variables_of(design: Design, parameters: Collection[str]) -> set[str]:
    """The names of the coefficients, SDs and group effects of these parameters."""
    terms = [effects.name for name in parameters for effects in design.predictors[name].effects]
    own = {f"{kind}_{name}" for kind in ("b", "sd") for name in parameters}
    return own | {f"{kind}_{term}" for kind in ("sd", "r") for term in terms}


def label_posterior(
    design: Design, variables: Mapping[str, Array], unitless: Collection[str] = ()
) -> xr.Dataset:
    """Angles are stored around their circular means, so that ArviZ's linear tools suit them.

    `unitless` names the parameters whose coefficients an edit has made something else.
    """
    lacking, plain = lacking_variables(design, variables), variables_of(design, unitless)
    labelled: dict[str, tuple[list[str], Array]] = {}
    labels: dict[str, list[str]] = {}
    for name, (dimensions, angles) in known_variables(design).items():
        if name not in lacking:
            values = variables[name]
            if angles and name not in plain:
                around = near_mean(values[..., :angles], (0, 1), design.likelihood.cycles)
                values = np.concatenate([around, values[..., angles:]], axis=-1)
            labelled[name], labels = (["chain", "draw", *dimensions], values), labels | dimensions
    for name in [name for name in variables if name not in labelled]:
        extra = [f"{name}_dim_{axis}" for axis in range(variables[name].ndim - 2)]
        stored = stored_name(name, {"chain", "draw", *labels})
        labelled[stored] = ["chain", "draw", *extra], variables[name]
    return xr.Dataset(labelled, labels | _numbers(variables))


def stored_name(name: str, dimensions: Collection[Any]) -> str:
    """A variable cannot share its name with a dimension. No name in Stan ends like this."""
    return f"{name}__" if name in dimensions else name


def label_stats(stats: Mapping[str, Array]) -> xr.Dataset:
    return xr.Dataset({name: (("chain", "draw"), x) for name, x in stats.items()}, _numbers(stats))


def _numbers(variables: Mapping[str, Array]) -> dict[str, Any]:
    chains, draws = next(iter(variables.values())).shape[:2]
    return {"chain": np.arange(chains), "draw": np.arange(draws)}
