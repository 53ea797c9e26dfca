"""Whether the residuals of a von Mises model have a second mode or a uniform share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import i0e

from unwrap_stan.circular import Array, kappa_to_resultant, resultant_slope, wrap
from unwrap_stan.design.cells import sum_by
from unwrap_stan.design.design import Design
from unwrap_stan.design.priors import conditions_of
from unwrap_stan.results.diagnosis.ambiguity import condition_labels, where
from unwrap_stan.results.diagnosis.problem import Problem

_MOST_HEADINGS = 5000
_MOST_CONDITIONS = 12
_BINS = 120


def wrong_shape(design: Design, residuals: Array, kappa: Array) -> Iterator[Problem]:
    """Whether a uniform share or a second mode explains the residuals better than one mode."""
    predictor = design.predictors["mu"]
    condition = conditions_of(design, predictor)[design.cells.of_row]
    sizes = sum_by(condition, design.counts)
    largest = [c for c in np.argsort(-sizes, kind="stable")[:_MOST_CONDITIONS] if sizes[c] >= 20]
    # Neighbouring marks on a coarse dial are not two modes.
    dial = np.diff(np.unique(wrap(design.headings).round(9))).min(initial=np.pi / 3)
    split: dict[int, _TwoModes] = {}
    for c in sorted(largest):
        own = condition == c
        modes = _two_modes(residuals[own], design.counts[own])
        if (
            modes.gain > 8.5 + np.log(len(largest))
            and modes.are_distinct
            and modes.gap > 1.5 * dial
        ):
            lost = _uniform_share(residuals[own], kappa[own], design.counts[own])
            split |= {c: modes} if modes.gain > lost.gain else {}
    if split:
        labels, units = condition_labels(design, predictor), design.spec.units
        gap = max(split.values(), key=lambda modes: modes.gain).gap
        family = '"axial" or "antipodal"' if gap > 0.85 * np.pi else '"bimodal"'
        yield Problem(
            "two_modes",
            f"The headings have two modes{where([labels[c] for c in split])}, about "
            f"{units.from_radians(gap):.3g} {units.name} apart. One mean direction describes "
            f"neither, and kappa is too small. Add the predictor that tells them apart, or use "
            f"family={family}.",
        )
        return
    lost = _uniform_share(residuals, kappa, design.counts)
    if lost.gain > 5 and lost.tightening > 1.15:
        yield Problem(
            "uniform_share",
            f"About {lost.share:.0%} of the headings look uniform, as when an animal is lost or "
            f"a subject guesses. The rest have {lost.tightening:.1f} times the kappa that this "
            'model reports. Use family="von_mises_uniform".',
        )


@dataclass(frozen=True)
class _UniformShare:
    gain: float
    share: float
    tightening: float


def _uniform_share(residuals: Array, kappa: Array, counts: Array) -> _UniformShare:
    """The best mixture with a uniform, with every kappa multiplied by one factor, by EM."""
    some = slice(None, None, -(-len(residuals) // _MOST_HEADINGS))
    order = np.argsort(residuals)[some]
    cosine, counts = np.cos(residuals[order]), counts[order]
    # Kappas within 5% of each other share one Bessel function.
    logs, kind = np.unique(np.round(np.log(kappa[order] + 1e-6) * 20), return_inverse=True)
    kappas = np.exp(logs / 20)

    def fit(share: float, factor: float, rounds: int) -> tuple[float, float, float]:
        for _ in range(rounds):
            scaled = factor * kappas
            oriented = (1 - share) * np.exp(scaled[kind] * (cosine - 1)) / i0e(scaled)[
                kind
            ] + 1e-300
            weights, height = (
                counts * oriented / (oriented + share),
                counts @ np.log(oriented + share),
            )
            n, along = sum_by(kind, weights), sum_by(kind, weights * cosine)
            gradient = scaled @ (along - n * kappa_to_resultant(scaled))
            factor *= np.exp(np.clip(gradient / (n @ (scaled**2 * resultant_slope(scaled))), -1, 1))
            share = 1 - weights.sum() / counts.sum()
        return float(height), share, factor

    plain, _, plain_factor = fit(0, 1, rounds=4)
    mixed, share, factor = fit(0.2, 3, rounds=20)
    return _UniformShare(mixed - plain, share, factor / plain_factor)


@dataclass(frozen=True)
class _TwoModes:
    gain: float
    gap: float
    are_distinct: bool


def _two_modes(residuals: Array, counts: Array) -> _TwoModes:
    """The best pair of equally tight modes, by EM from several starts on binned residuals."""
    edges = np.quantile(residuals, np.linspace(0, 1, _BINS)), np.linspace(-np.pi, np.pi, _BINS)
    bins = np.unique(
        np.searchsorted(np.sort(np.concatenate(edges)), residuals), return_inverse=True
    )[1]
    n, vectors = sum_by(bins, counts), sum_by(bins, counts * np.exp(1j * residuals))
    total = n.sum()

    def kappa_of(resultant: Array) -> Array:
        length = np.minimum(resultant / total, 1 - 1e-9)
        return length * (2 - length**2) / (1 - length**2)

    one = kappa_of(np.abs(vectors.sum()))
    plain = one * (np.abs(vectors.sum()) - total) - total * np.log(i0e(one))
    centre, axis = np.angle(vectors.sum()), np.angle(vectors**2 @ (1 / n)) / 2
    spread = min(1 / np.sqrt(one + 1e-9), 1.2)
    starts = [[axis, axis + np.pi], centre + spread * np.array([[-1, 1], [-0.4, 2], [0.4, -2]])]
    modes, shares = np.vstack(starts)[..., None], np.full((4, 2, 1), 0.5)
    kappa = np.full((4, 1, 1), 2 * one + 2)
    for _ in range(20):
        parts = shares * np.exp(kappa * ((vectors / n * np.exp(-1j * modes)).real - 1)) + 1e-300
        heights = np.log(parts.sum(axis=1) / i0e(kappa[:, 0])) @ n
        belonging = parts / parts.sum(axis=1, keepdims=True)
        sums = (belonging @ vectors)[..., None]
        modes, shares = np.angle(sums), (belonging @ n)[..., None] / total
        kappa = kappa_of(np.abs(sums).sum(axis=1, keepdims=True))
    best = heights.argmax()
    gap = float(np.abs(wrap(modes[best, 0, 0] - modes[best, 1, 0])))
    # Headings recorded in a few sectors are not modes.
    is_wide = (
        2 * np.sin(gap / 2) * np.sqrt(kappa[best].item()) > 2 and len(n) > 3
    ) or gap > np.pi / 2
    return _TwoModes(float(heights[best] - plain), gap, bool(is_wide and shares[best].min() > 0.08))
