"""Traps in the headings themselves, which give confident wrong answers at R-hat 1.00.

Each test is set to pass about 998 healthy studies in 1,000, and to ignore departures that are
too small to matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import i0e

from unwrap_stan.circular import Array, kappa_to_resultant, resultant_slope, wrap
from unwrap_stan.design.cells import distinct_rows, sum_by
from unwrap_stan.design.design import Design
from unwrap_stan.design.priors import conditions_of
from unwrap_stan.forward.parameters import parameter_values
from unwrap_stan.results.diagnosis.ambiguity import condition_labels, where
from unwrap_stan.results.diagnosis.problem import Problem
from unwrap_stan.results.fitted import Fitted

_MOST_HEADINGS = 5000
_MOST_CONDITIONS = 12
_BINS = 120


def residual_problems(fitted: Fitted) -> Iterator[Problem]:
    design = fitted.design
    mu, kappa = _posterior_means(fitted)
    residuals = wrap(design.headings - mu)
    yield from _identical_headings(design)
    yield from _wrong_shape(design, residuals, kappa)
    yield from _serial_correlation(design, np.sin(residuals) * np.sqrt(kappa))


def _posterior_means(fitted: Fitted) -> tuple[Array, Array]:
    """Of mu and kappa, by row."""
    design = fitted.design
    draws = fitted.some_draws(int(np.clip(4e6 // len(design.cells), 10, 200)))
    values = parameter_values(design, design.matrices, draws)
    mu, kappa = np.angle(np.exp(1j * values["mu"]).mean(axis=0)), values["kappa"].mean(axis=0)
    return mu[design.cells.of_row], kappa[design.cells.of_row]


def _identical_headings(design: Design) -> Iterator[Problem]:
    """Levels, or else conditions, with more ties than the ties elsewhere can explain."""
    predictor, of_row = design.predictors["mu"], design.cells.of_row
    condition = conditions_of(design, predictor)
    splits = [
        (design.matrices.level[g.name], [f"{g.label} is {label}" for label in g.labels])
        for g in design.groupings
    ] or [(condition, condition_labels(design, predictor))]
    for level, labels in splits:
        pool = distinct_rows(np.column_stack([level, condition]))[of_row]
        tie = distinct_rows(np.column_stack([pool, wrap(design.headings).round(9)]))
        level_of_pool = level[of_row][np.unique(pool, return_index=True)[1]]
        level_of_tie = level[of_row][np.unique(tie, return_index=True)[1]]
        pooled, tied = sum_by(pool, design.counts), sum_by(tie, design.counts)
        pairs, ties = (
            sum_by(level_of_pool, pooled * (pooled - 1)),
            sum_by(level_of_tie, tied * (tied - 1)),
        )
        is_stuck = (pairs == ties) & (pairs > 0)
        chance = (ties[~is_stuck].sum() + 1) / (pairs[~is_stuck].sum() + 2)
        is_stuck &= len(labels) * chance ** sum_by(level_of_pool, pooled - 1) < 0.002
        if is_stuck.any():
            place = where([labels[j] for j in np.flatnonzero(is_stuck)])
            yield Problem(
                "identical_headings",
                f"The headings are all identical{place}. "
                "That is too exact to be chance, and it inflates kappa for everyone. Check for "
                "a stuck tracker, an animal that did not move, or a value copied down, and drop "
                "those rows.",
            )
            return


def _wrong_shape(design: Design, residuals: Array, kappa: Array) -> Iterator[Problem]:
    """Whether a uniform share or a second mode explains the residuals better than one mode."""
    predictor = design.predictors["mu"]
    condition = conditions_of(design, predictor)[design.cells.of_row]
    sizes = sum_by(condition, design.counts)
    largest = [c for c in np.argsort(-sizes, kind="stable")[:_MOST_CONDITIONS] if sizes[c] >= 20]
    split: dict[int, _TwoModes] = {}
    for c in sorted(largest):
        own = condition == c
        modes = _two_modes(residuals[own], design.counts[own])
        if modes.gain > 8.5 + np.log(len(largest)) and modes.are_distinct:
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


def _serial_correlation(design: Design, errors: Array) -> Iterator[Problem]:
    """Between each row and the next of the same animal, in the table's order."""
    if design.spec.counts is not None:
        return
    finest = max(design.groupings, key=len, default=None)
    level = np.zeros(len(design.cells)) if finest is None else design.matrices.level[finest.name]
    order = np.argsort(level[design.cells.of_row], kind="stable")
    follows = np.diff(level[design.cells.of_row][order]) == 0
    steps = np.diff(design.headings[order])[follows]
    # A table sorted by heading says nothing about time.
    if len(steps) < 20 or min((steps > 0).sum(), (steps < 0).sum()) <= 0.1 * np.count_nonzero(
        steps
    ):
        return
    correlation = np.corrcoef(errors[order][:-1][follows], errors[order][1:][follows])[0, 1]
    if correlation > max(0.1, 3 / np.sqrt(len(steps))):
        narrowing = np.sqrt((1 + correlation) / (1 - min(correlation, 0.999)))
        spacing = int(np.ceil(np.log(0.1) / np.log(min(correlation, 0.999))))
        yield Problem(
            "serial_correlation",
            f"Each heading resembles the one before it (residual correlation {correlation:.2f}), "
            f"so the rows are not independent and intervals may be up to {narrowing:.1f} times too "
            f"narrow. If the rows follow a track through time, keep one row in {spacing}. If they "
            "come in bouts, or from animals that the formula leaves out, add a group term.",
        )
