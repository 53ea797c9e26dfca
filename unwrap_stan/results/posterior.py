"""Stan's output as xarray datasets, with labelled dimensions and angles that have no seam."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from unwrap_stan.circular import Array, near_mean
from unwrap_stan.design.design import Design


def known_variables(design: Design) -> dict[str, tuple[dict[str, list[str]], int]]:
    """Each variable's dimensions with their labels, and how many of its terms are angles."""
    known = {}
    for name, predictor in design.predictors.items():
        if len(predictor.coding):
            known[f"b_{name}"] = {f"term_{name}": predictor.coding.labels}, predictor.angles
    for effects in design.effects:
        name, labels, grouping = effects.name, effects.coding.labels, effects.grouping
        term = {f"term_{name}": labels}
        known[f"sd_{name}"] = term, 0
        if effects.is_correlated:
            known[f"cor_{name}"] = term | {f"term_{name}_other": labels}, 0
        known[f"r_{name}"] = {grouping.name: grouping.labels} | term, effects.angles
    return known


def label_posterior(design: Design, variables: Mapping[str, Array]) -> xr.Dataset:
    """Angles are stored around their circular means, so that ArviZ's linear tools suit them."""
    known, labelled = known_variables(design), {}
    for name in [*(name for name in known if name in variables), *variables]:
        values = variables[name]
        dimensions, angles = known.get(name, ({}, 0))
        if values.shape[2:] != tuple(map(len, dimensions.values())):
            extra = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
            labelled[name] = xr.DataArray(values, dims=["chain", "draw", *extra])
        elif name not in labelled:
            if angles:
                around = near_mean(values[..., :angles], axis=(0, 1))
                values = np.concatenate([around, values[..., angles:]], axis=-1)
            labelled[name] = xr.DataArray(values, dimensions, ["chain", "draw", *dimensions])
    return _numbered(xr.Dataset(labelled))


def label_stats(stats: Mapping[str, Array]) -> xr.Dataset:
    return _numbered(xr.Dataset({name: (("chain", "draw"), x) for name, x in stats.items()}))


def _numbered(dataset: xr.Dataset) -> xr.Dataset:
    return dataset.assign_coords({d: np.arange(dataset.sizes[d]) for d in ("chain", "draw")})
