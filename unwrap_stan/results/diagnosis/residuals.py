"""Traps in the headings themselves, which give confident wrong answers at R-hat 1.00.

Each test is set to pass about 998 healthy studies in 1,000, and to ignore departures that are
too small to matter.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from unwrap_stan.angles import Array, near_mean, wrap
from unwrap_stan.design.cells import distinct_rows, first_of_each, sum_by
from unwrap_stan.design.conditions import conditions_of
from unwrap_stan.design.design import Design
from unwrap_stan.design.groups import Grouping
from unwrap_stan.forward.parameters import parameter_values
from unwrap_stan.likelihood import Kind, Values
from unwrap_stan.results.diagnosis.ambiguity import condition_labels, where
from unwrap_stan.results.diagnosis.dependence import moving_together, serial_correlation
from unwrap_stan.results.diagnosis.misfit import misfits
from unwrap_stan.results.diagnosis.problem import Problem
from unwrap_stan.results.diagnosis.second_mode import second_mode
from unwrap_stan.results.diagnosis.tails import spike_on_ties, wrong_tails
from unwrap_stan.results.fitted import Fitted


def residual_problems(fitted: Fitted) -> Iterator[Problem]:
    design, values = fitted.design, central_values(fitted)
    ties = (
        _stuck_headings(design),
        _conditions_with_no_scatter(design),
        spike_on_ties(design, values),
    )
    yield from islice(chain(*ties), 1)
    yield from misfits(
        design, lambda without: central_values(fitted, without) if without else values
    )
    yield from islice(chain(second_mode(design, values), wrong_tails(design, values)), 1)
    errors = residuals(design, values)
    yield from serial_correlation(design, errors)
    if design.tracks:
        yield from moving_together(design, errors)


def central_values(fitted: Fitted, without: Grouping | None = None) -> dict[str, Array]:
    """The posterior centre of each of the likelihood's values by row, less a grouping's effects."""
    design = fitted.design
    matrices, index = design.matrices_of(design.alike_rows), design.alike_rows.of_row
    # With this many draws, their own noise adds about a thousandth to the residuals' variance.
    unknowns = sum(x[0].size for x in fitted.some_draws(1).values())
    enough, affordable = 10 + 1000 * unknowns // design.counts.sum(), 4e5 // (index.max() + 1)
    draws = fitted.some_draws(int(np.clip(min(enough, affordable), 2, 200)))
    left_out = {f"r_{e.name}" for e in design.effects if e.grouping is without}
    draws = {name: x for name, x in draws.items() if name not in left_out}
    centres = {}
    for name, values in parameter_values(design, matrices, draws).items():
        predictor = design.predictors.get(name)
        if predictor is None or predictor.link.kind is Kind.DIRECTION:
            values = near_mean(values, cycles=design.likelihood.cycles)
        # A kappa that rests on a few headings has so long a tail that its mean says nothing.
        is_skewed = predictor is not None and predictor.link.kind.is_positive
        centres[name] = (np.median(values, axis=0) if is_skewed else values.mean(axis=0))[index]
    return centres


def residuals(design: Design, values: Values) -> Array:
    return design.likelihood.residuals(design.observed, values)


def _stuck_headings(design: Design) -> Iterator[Problem]:
    """Levels, or else conditions, with more ties than the ties elsewhere can explain."""
    predictor, of_row = next(iter(design.predictors.values())), design.cells.of_row
    condition, headings = conditions_of(design, predictor), wrap(design.headings).round(9)
    splits = [
        (design.matrices.level[g.name], [f"{g.label} is {label}" for label in g.labels])
        for g in design.groupings
    ] or [(condition, condition_labels(design, predictor))]
    for level, labels in splits:
        pool = distinct_rows(np.column_stack([level, condition]))[of_row]
        first = first_of_each(pool)
        if sum_by(level[of_row], headings != headings[first][pool]).all():
            continue
        tie = distinct_rows(np.column_stack([pool, headings]))
        level_of_pool = level[of_row][first]
        level_of_tie = level[of_row][first_of_each(tie)]
        pooled, tied = sum_by(pool, design.counts), sum_by(tie, design.counts)
        pairs, ties = (
            sum_by(level_of_pool, pooled * (pooled - 1)),
            sum_by(level_of_tie, tied * (tied - 1)),
        )
        is_stuck = (pairs == ties) & (pairs > 0)
        if is_stuck.all() and design.likelihood.recording.is_averaged:
            # With no scatter elsewhere, the headings may just be tighter than a sector.
            return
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


def _conditions_with_no_scatter(design: Design) -> Iterator[Problem]:
    """Even ties that chance can explain leave a condition's own kappa with no upper limit."""
    headings = wrap(design.likelihood.cycles * design.headings).round(9)
    for name in design.likelihood.parameters_of(Kind.CONCENTRATION):
        predictor = design.predictors[name]
        condition = conditions_of(design, predictor)[design.cells.of_row]
        differing = sum_by(condition, headings != headings[first_of_each(condition)][condition])
        is_tied = (differing == 0) & (sum_by(condition, design.counts) > 1)
        if is_tied.any():
            labels = condition_labels(design, predictor)
            place = where([labels[c] for c in np.flatnonzero(is_tied)])
            if design.likelihood.recording.is_averaged:
                yield Problem(
                    "one_sector",
                    f"The headings all lie in one sector{place}, so they give {name} only a lower "
                    "bound there. Report the lower end of its interval. The rest is the prior's.",
                )
                continue
            yield Problem(
                "identical_headings",
                f"The headings are all identical{place}, so {name} has no upper limit there, and "
                "the direction looks more exact than it is. Check for a value copied down. If "
                f'they are real, let the conditions share their spread, with "{name} ~ 1".',
            )
