"""The one place that knows ArviZ, which is imported late because that is slow.

ArviZ 0.x holds a fit's groups in an InferenceData, and 1.x in an xarray DataTree.
"""

import warnings
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np
import xarray as xr

from unwrap_stan.circular import Array

Fit = Any


def assemble(groups: Mapping[str, xr.Dataset]) -> Fit:
    arviz = _arviz()
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xr.DataTree.from_dict(dict(groups))


def groups_of(fit: Fit) -> dict[str, xr.Dataset]:
    """Empty for anything that is not inference data."""
    if isinstance(fit, xr.DataTree):
        return {name: node.to_dataset() for name, node in fit.children.items()}
    return dict(fit.items()) if type(fit).__name__ == "InferenceData" else {}


def convergence(draws: Array) -> dict[str, Array]:
    """Bulk ESS, tail ESS and R-hat of draws shaped chain by draw by quantity.

    They are NaN for a quantity that is constant, and R-hat is NaN for one chain.
    """
    arviz, moves = _arviz(), np.ptp(draws, axis=(0, 1)) > 0
    measures = {name: np.full(len(moves), np.nan) for name in ("ess_bulk", "ess_tail", "r_hat")}
    if moves.any() and draws.shape[1] >= 4:
        moving = xr.Dataset({"x": (("chain", "draw", "quantity"), draws[..., moves])})
        with np.errstate(all="ignore"):
            measures["ess_bulk"][moves] = arviz.ess(moving, method="bulk")["x"]
            measures["ess_tail"][moves] = arviz.ess(moving, method="tail", prob=(0.05, 0.95))["x"]
            if len(draws) > 1:
                measures["r_hat"][moves] = arviz.rhat(moving)["x"]
    return measures


def _arviz() -> ModuleType:
    with warnings.catch_warnings():
        # 0.x announces its successor on import, which is nothing that a user need act on.
        warnings.simplefilter("ignore", FutureWarning)
        import arviz
    return arviz
