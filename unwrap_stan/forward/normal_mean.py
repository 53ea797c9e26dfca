"""The mean of a function of independent normal variables, by Gauss-Hermite quadrature."""

import itertools
import math
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from scipy.special import roots_hermitenorm

from unwrap_stan.circular import Array

TOLERANCE = 1e-4
MOST_NODES = 1024
_TRIAL_POINTS = 32

Integrand = Callable[[Mapping[str, Array]], Array]


def normal_mean(
    function: Integrand, centres: Mapping[str, Array], spreads: Mapping[str, Array]
) -> Array:
    """Element by element. A variable with no spread is fixed at its centre.

    The function's values are of order one, and it may stack several along a new first axis.
    """
    if not spreads:
        return function(centres)
    return _quadrature(function, centres, spreads, _nodes_needed(function, centres, spreads))


def _nodes_needed(
    function: Integrand, centres: Mapping[str, Array], spreads: Mapping[str, Array]
) -> int:
    """For each variable: doubled until that changes nothing, from narrow spreads to the widest."""
    by_width = np.argsort(sum(spreads.values()), axis=None)
    trial = by_width[np.linspace(0, len(by_width) - 1, _TRIAL_POINTS).astype(int)]
    few = [{name: x.flat[trial] for name, x in given.items()} for given in (centres, spreads)]
    most = max(3, int(MOST_NODES ** (1 / len(spreads)) + 1e-9))
    nodes = min(6, most)
    coarse = _quadrature(function, few[0], few[1], nodes)
    while nodes < most:
        more = min(2 * nodes, most)
        fine = _quadrature(function, few[0], few[1], more)
        if np.abs(fine - coarse).max() < TOLERANCE:
            break
        nodes, coarse = more, fine
    return nodes


def _quadrature(
    function: Integrand, centres: Mapping[str, Array], spreads: Mapping[str, Array], nodes: int
) -> Array:
    total = np.zeros(())
    for point in itertools.product(_rule(nodes), repeat=len(spreads)):
        moved = {
            name: centres[name] + z * spread
            for (name, spread), (z, _) in zip(spreads.items(), point, strict=True)
        }
        total = total + math.prod(weight for _, weight in point) * function({**centres, **moved})
    return total


@cache
def _rule(nodes: int) -> list[tuple[float, float]]:
    """Nodes and weights. Most of a long rule lies too far out to count."""
    z, weights = roots_hermitenorm(nodes)
    counts = weights > 1e-12
    return list(zip(z[counts], weights[counts] / weights[counts].sum(), strict=True))
