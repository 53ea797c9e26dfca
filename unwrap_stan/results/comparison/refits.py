"""Exact cross-validation of single folds, by fitting the model again without them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from unwrap_stan.design.design import Design
from unwrap_stan.errors import UnwrapError
from unwrap_stan.forward.pointwise import untallied
from unwrap_stan.results.comparison.folds import Folds
from unwrap_stan.results.comparison.marginal import EFFORTS, Integrator
from unwrap_stan.results.comparison.own_effects import split_design
from unwrap_stan.results.comparison.psis import log_mean
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.results.gate import read_modelled
from unwrap_stan.results.inference_data import Fit

Refit = Callable[[pd.DataFrame], Fit]


def refitted_elpd(whole: Integrator, folds: Folds, number: int, refit: Refit) -> float:
    """The log density of one fold under a fit to the others."""
    design, rows = whole.fitted.design, _rows_without(whole.fitted.design, folds, number)
    without = read_modelled(refit(rows.copy()), "refit")
    is_same_model = without.design.spec.arguments == design.spec.arguments
    if not is_same_model or len(without.design.counts) != len(rows) or without.record.prior_only:
        raise UnwrapError(
            "refit must fit the rows that it is given, with the same arguments to Model as the "
            "fit that is being checked."
        )
    scored = untallied(design) if folds.is_by_row else design
    without = _on_rows_of(without, scored)
    (before,), (after,) = (
        split_design(each, folds.of_row, np.array([number])) for each in (scored, without.design)
    )
    quadratic = whole.approximate(before)
    marginal = Integrator(without, whole.rng).estimate(after, quadratic, EFFORTS[-1])
    return float(log_mean(marginal.fresh))


def _rows_without(design: Design, folds: Folds, number: int) -> pd.DataFrame:
    rows, is_left_out = design.table.rows, folds.of_row == number
    if folds.repeats[number] > 1:
        return rows.assign(**{str(design.spec.counts): design.counts - is_left_out})
    return rows[~is_left_out]


def _on_rows_of(fitted: Fitted, design: Design) -> Fitted:
    """The fit on the rows and levels of a larger design. Levels that it lacks get zeros."""
    posterior = fitted.posterior
    for grouping in design.groupings:
        posterior = posterior.reindex({grouping.name: grouping.labels}, fill_value=0)
    return replace(fitted, design=design.coded_as(fitted.design), posterior=posterior)
