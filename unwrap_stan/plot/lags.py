"""The autocorrelation of the residuals, in the observed headings and in simulated copies."""

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.design.design import Design
from unwrap_stan.errors import UnwrapError
from unwrap_stan.forward.blocks import take_draws
from unwrap_stan.forward.parameters import Draws, count_draws, parameter_values
from unwrap_stan.likelihood.values import PREVIOUS_HEADING, Values
from unwrap_stan.plot.replicates import summarise_copies
from unwrap_stan.results.diagnosis.dependence import lag_correlation, neighbouring_rows
from unwrap_stan.results.diagnosis.residuals import residuals
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.threads import in_threads

_MOST_LAGS, _LEAST_PAIRS, _MOST_COPIES = 20, 10, 250
# The observed correlations differ little between draws, and only their mean is shown.
_OBSERVED_DRAWS = 20


def can_check_lags(fitted: Fitted) -> bool:
    """Whether a check shows the autocorrelation unasked, as it does for long enough tracks."""
    design, is_modelled = fitted.design, fitted.record.follows_formulas
    return bool(design.tracks and is_modelled and _pairs_by_lag(design))


def autocorrelations(fitted: Fitted, seed: int | None) -> tuple[Array, Array]:
    """The observed correlation at each lag, and the simulated ones as copies by lags.

    Each copy's residuals are taken from the draw that made it. If they were taken from the
    posterior mean, they would all share that draw's distance from it, and so seem correlated.
    """
    design, pairs = fitted.design, _pairs_by_lag(fitted.design)
    if not pairs:
        raise UnwrapError(
            f"An autocorrelation needs at least {_LEAST_PAIRS} pairs of rows that follow each "
            "other in time. Give a row for each heading, in the order in which they were taken, "
            "and not counted or sorted by heading."
        )

    matrices = design.row_matrices(slice(None))

    def correlations(study: Design, draw: Draws, known: Values) -> list[float]:
        values = {name: x[0] for name, x in parameter_values(design, matrices, draw).items()}
        errors = residuals(study, {**values, **known})
        return [lag_correlation(errors, *pair) for pair in pairs]

    def of_copy(draw: Draws, headings: Array) -> list[float]:
        copy = design.with_response(design.spec.units.from_radians(headings))
        previous = {PREVIOUS_HEADING: headings[design.previous_row]} if design.tracks else {}
        return correlations(copy, draw, previous)

    simulated = summarise_copies(of_copy, fitted, "fitted", seed, _MOST_COPIES)
    draws = fitted.some_draws(_OBSERVED_DRAWS)
    each = (take_draws(draws, slice(k, k + 1)) for k in range(count_draws(draws)))
    observed = in_threads(lambda draw: correlations(design, draw, {}), each)
    return np.mean(observed, axis=0), np.array(simulated)


def _pairs_by_lag(design: Design) -> list[tuple[Array, Array]]:
    """For each lag that has enough pairs, the earlier and the later rows. No pair spans a gap."""
    before, after = neighbouring_rows(design)
    previous = np.full(len(design.counts), -1)
    previous[after] = before
    pairs: list[tuple[Array, Array]] = []
    while len(after) >= _LEAST_PAIRS and len(pairs) < _MOST_LAGS:
        pairs.append((before, after))
        goes_on = previous[before] >= 0
        before, after = previous[before[goes_on]], after[goes_on]
    return pairs
