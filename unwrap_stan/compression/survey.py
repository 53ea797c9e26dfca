"""A survey of a very large table: a sample of its cells, weighted to stand for them all.

The weights are calibrated, so that at one point the sample's log likelihood has the gradient and
curvature of the whole table's. Only the small remainder is then left to chance. It is a draft, on
which the pilot runs and cubature is fitted.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.design.design import Design
from unwrap_stan.design.points import Points
from unwrap_stan.forward.blocks import blocks
from unwrap_stan.forward.parameters import Draws, apply_link, linear_predictor
from unwrap_stan.threads import in_threads

_SAMPLED, _LEAST_CELLS = 25_000, 75_000
_STEP = 1e-3


@dataclass(frozen=True)
class Survey:
    """`stands_for_others` marks the sample's cells whose weights may move. `whitening` puts
    each parameter's columns on one scale."""

    design: Design
    exact: Points
    sample: Points
    stands_for_others: Array
    whitening: Mapping[str, Array]

    @classmethod
    def of(cls, design: Design, exact: Points) -> Survey | None:
        """For a sum over cells with no group effects. None where a sample would save little."""
        if len(exact) < _LEAST_CELLS or any(p.link.anchored for p in design.predictors.values()):
            return None
        n, whitening, leverage = exact.observed.n, {}, np.zeros(len(exact))
        for name, X in exact.matrices.X.items():
            # Blocks that fit in the cache make the factorisation several times quicker.
            roots = [np.linalg.qr(X[part], mode="r") for part in blocks(len(X), 50)]
            whitening[name] = np.linalg.pinv(np.linalg.qr(np.vstack(roots), mode="r"))
            whitened = X @ whitening[name]
            leverage += np.einsum("ij,ij->i", whitened, whitened)
        # Rare conditions and outlying predictors must not be missed.
        cells, weights = sample_by_size(n * (leverage + leverage.mean() / 5), _SAMPLED)
        return cls(design, exact, exact.take(cells).weighted(weights), weights > 1, whitening)

    def calibrated(self, peak: Draws) -> Points:
        def totals(part: slice) -> Array:
            factors = self._derivatives(self.exact.take(part), peak)
            return np.concatenate([(left.T @ right).ravel() for left, right in factors])

        wanted = np.sum(in_threads(totals, blocks(len(self.exact), 5)), axis=0)
        products = (a[:, :, None] * b[:, None] for a, b in self._derivatives(self.sample, peak))
        terms = np.hstack([x.reshape(len(x), -1) for x in products])
        sizes = np.linalg.norm(terms, axis=0) + 1e-300
        shortfall = (wanted - terms.sum(axis=0)) / sizes
        terms *= self.stands_for_others[:, None] / sizes
        factors = 1 + terms @ np.linalg.lstsq(terms.T @ terms, shortfall, rcond=1e-10)[0]
        return self.sample.weighted(factors).take(factors > 0)

    def _derivatives(self, points: Points, peak: Draws) -> list[tuple[Array, Array]]:
        """Pairs of matrices, whose rows' outer products are each cell's count and derivatives."""
        predictors, matrices = self.design.predictors, points.matrices
        eta = {name: linear_predictor(p, matrices, peak)[0] for name, p in predictors.items()}
        steps = {name: _STEP * np.maximum(np.abs(x), 1) for name, x in eta.items()}
        values = {
            (name, side): apply_link(p.link, eta[name] + side * steps[name], 0.0)
            for name, p in predictors.items()
            for side in (-1, 0, 1)
        }

        def at(sides: Mapping[str, int]) -> Array:
            moved = {name: values[name, sides.get(name, 0)] for name in eta}
            return self.design.likelihood.log_density(points.observed, {**matrices.known, **moved})

        here, up, down = at({}), *({name: at({name: side}) for name in eta} for side in (1, -1))
        X = {name: matrices.X[name] @ self.whitening[name] / steps[name][:, None] for name in eta}
        found = [(points.observed.n[:, None], np.ones((len(points), 1)))]
        found += [(X[name], (up[name] - down[name])[:, None]) for name in eta]
        for a, b in combinations_with_replacement(eta, 2):
            both = down[a] if a == b else at({a: 1, b: 1})
            bend = up[a] - 2 * here + both if a == b else both - up[a] - up[b] + here
            found.append((X[a] * bend[:, None], X[b]))
        return found


def sample_by_size(sizes: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` positions, evenly spaced by size, and how many entries each stands for."""
    ends = np.cumsum(sizes)
    marks = (np.arange(count) + 0.5) * ends[-1] / count
    chosen = np.unique(np.searchsorted(ends, marks))
    # One that is too large to be missed stands for itself alone.
    return chosen, np.maximum(ends[-1] / count / sizes[chosen], 1)
