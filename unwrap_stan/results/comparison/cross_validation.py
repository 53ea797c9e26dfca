"""How well a fit predicts headings, or whole animals, that it has not seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from unwrap_stan.angles import Array
from unwrap_stan.design.design import Design
from unwrap_stan.errors import UnwrapError, listing, warn
from unwrap_stan.results.arviz_groups import row_log_densities
from unwrap_stan.results.comparison.by_row import score_rows
from unwrap_stan.results.comparison.fold_likelihood import Fold, given_parts, split_design
from unwrap_stan.results.comparison.folds import Folds, find_folds
from unwrap_stan.results.comparison.marginal import EFFORTS, Integrator
from unwrap_stan.results.comparison.psis import k_limit, leave_out, log_mean
from unwrap_stan.results.comparison.refits import Refit, refitted_elpd
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.results.gate import read_modelled, require_posterior
from unwrap_stan.results.inference_data import Fit
from unwrap_stan.threads import in_threads

LEAST_DRAWS = 100


@dataclass(frozen=True, eq=False)
class Loo:
    """The result of `loo`. Densities are per radian, whatever the model's units.

    Attributes
    ----------
    elpd
        The expected log predictive density, summed over what was left out. Higher is better.
    se
        Its standard error.
    p_loo
        The effective number of parameters.
    pointwise
        For each row or group, its `elpd` and `p_loo`, the `count` of times that it enters the
        sums, its `pareto_k`, whether it was `refitted`, and whether it is `reliable`. k is NaN
        where the weights are too nearly equal to need it, as for most rows of a large table.
    """

    elpd: float
    se: float
    p_loo: float
    pointwise: pd.DataFrame
    _design: Design = field(repr=False)
    _folds: Folds = field(repr=False)

    @property
    def unreliable(self) -> list[Any]:
        """The rows or groups whose estimates cannot be trusted."""
        return self.pointwise.index[~self.pointwise["reliable"]].tolist()

    def __repr__(self) -> str:
        table = self.pointwise
        k = table["pareto_k"].max()
        largest = "No weights need smoothing" if np.isnan(k) else f"Largest Pareto k {k:.2f}"
        left_out = "headings" if self._folds.is_by_row else f"levels of {table.index.name}"
        return (
            f"Leaving out each of {table['count'].sum():,} {left_out}\n"
            f"elpd   {self.elpd:.1f} (standard error {self.se:.1f})\n"
            f"p_loo  {self.p_loo:.1f}\n"
            f"{largest}: {table['refitted'].sum()} refitted, {len(self.unreliable)} unreliable"
        )


def loo(fit: Fit, by: Any = None, *, refit: Refit | None = None) -> Loo:
    """Estimate how well the model predicts what is left out, by PSIS-LOO.

    Parameters
    ----------
    fit
        The result of `Model.fit`.
    by
        Left out, the question is how well one more heading is predicted, from an animal that
        was fitted. The name of a group, such as `"animal"` or `"site:animal"`, asks that of a
        whole new animal, whose own effects are integrated out. For a column that the model does
        not use, give the column itself, as `table["animal"]`. Tracks are left out whole,
        one at a time unless `by` names a larger group.
    refit
        A function that fits the same model to the table that it is given. It is called once for
        each row or group whose estimate is unreliable, to replace that with the exact one.

    Returns
    -------
    Loo
        The totals `elpd`, `se` and `p_loo`, and the table `pointwise`. A warning names the rows
        or groups whose Pareto k is too high.

    Examples
    --------
    >>> import unwrap_stan as us
    >>> table = {"heading": [*range(-40, 41, 5), *range(50, 131, 5)], "cue": [0] * 17 + [1] * 17}
    >>> model = us.Model("heading ~ cue", "kappa ~ cue", data=table, units="degrees")
    >>> round(us.loo(model.fit(seed=1, progress=False)).elpd, -1)
    -20.0
    """
    fitted = read_scorable(fit, "loo")
    result = cross_validate(fitted, find_folds(by, [fitted.design]), refit)
    warn_if_unreliable(result, "The estimate")
    return result


def read_scorable(fit: Fit, asker: str) -> Fitted:
    fitted = read_modelled(fit, asker, instead="log_lik")
    require_posterior(fitted, asker)
    if fitted.sample_count < LEAST_DRAWS:
        raise UnwrapError(
            f"{asker} needs at least {LEAST_DRAWS} draws, and this fit has "
            f"{fitted.sample_count}. Fit again with more."
        )
    if not fitted.record.has_models_likelihood and not np.isfinite(fitted.draws["log_lik"]).all():
        raise UnwrapError("The program's log_lik is not always finite. Set every element of it.")
    return fitted


def cross_validate(fitted: Fitted, folds: Folds, refit: Refit | None = None) -> Loo:
    if refit is not None and not callable(refit):
        raise UnwrapError(
            "refit is a function, such as lambda rows: us.Model(*formulas, data=rows).fit()."
        )
    rng = np.random.default_rng(0)
    # Tracks cannot go by row, so an edited program's own log_lik is summed over each.
    is_summed = not folds.scored.all() and not fitted.record.follows_formulas
    if refit is not None or not (folds.is_by_row or is_summed):
        _require_known_model(fitted)
    if folds.is_by_row:
        elpd, k, in_sample = score_rows(fitted)
    else:
        elpd, k, in_sample = _summed(fitted, folds) if is_summed else _by_group(fitted, folds, rng)
    is_doubtful = k > k_limit(fitted.sample_count)
    if refit is not None and is_doubtful.any():
        integrator = Integrator.of(fitted, rng)
        for number in np.flatnonzero(is_doubtful).tolist():
            elpd[number] = refitted_elpd(integrator, folds, number, refit)
    columns = {
        "elpd": elpd,
        "p_loo": in_sample - elpd,
        "count": folds.repeats,
        "pareto_k": k,
        "refitted": is_doubtful & (refit is not None),
        "reliable": ~is_doubtful | (refit is not None),
    }
    p_loo = float(folds.repeats @ (in_sample - elpd))
    pointwise = pd.DataFrame(columns, folds.labels)
    return Loo(*total(elpd, folds.repeats), p_loo, pointwise, fitted.design, folds)


def total(values: Array, counts: Array) -> tuple[float, float]:
    """The sum of values that each occur some number of times, and its standard error."""
    return float(counts @ values), float(np.sqrt(counts.sum() * np.cov(values, fweights=counts)))


def warn_if_unreliable(result: Loo, subject: str) -> None:
    if labels := result.unreliable:
        table = result.pointwise
        warn(
            f"{subject} is unreliable, and probably too high, for {table.index.name} "
            f"{listing(labels)} (Pareto k up to {table['pareto_k'].max():.2f}): leaving "
            f"{'it' if len(labels) == 1 else 'each'} out changes the posterior too much. For the "
            "exact value, give us.loo the argument refit=, a function that fits the same model "
            "to the rows that it is given."
        )


def _require_known_model(fitted: Fitted) -> None:
    """New groups and refits are scored from the formulas, which an edit may have left behind."""
    if not fitted.record.follows_formulas:
        raise UnwrapError(
            "by= and refit= cannot use the model's formulas, because the edited program changes "
            "the likelihood or the distribution of the group effects. Leave them out, to "
            f"cross-validate by {'track' if fitted.design.tracks else 'row'}."
        )


def _summed(fitted: Fitted, folds: Folds) -> Array:
    """As `score_rows`, for each fold's rows together, with no effects integrated out."""
    results = np.empty((3, len(folds)))
    for number in range(len(folds)):
        summed = np.zeros((1, fitted.sample_count))
        rows = np.flatnonzero(folds.scored & (folds.of_row == number))
        for _, log_densities in row_log_densities(fitted, rows):
            summed += log_densities.sum(axis=0)
        results[:, number] = np.ravel([*leave_out(summed), log_mean(summed)])
    return results


def _by_group(fitted: Fitted, folds: Folds, rng: np.random.Generator) -> Array:
    """As `score_rows`. Where the integral is too noisy to judge, k is infinite."""
    design, numbers = fitted.design, np.arange(len(folds))

    def score(integrator: Integrator, fold: Fold, part: Fold | None) -> tuple[Any, ...]:
        marginal, given = integrator.marginal(fold), integrator.unbiased(part)
        (elpd,), (k,) = leave_out((marginal.held - given)[None])
        k = k if marginal.missed < EFFORTS[-1].most_missed else np.inf
        return elpd, k, log_mean(marginal.fresh - given)

    integrators = Integrator.of(fitted, rng).spawn(len(folds))
    whole = split_design(design, folds.of_row, numbers, design.counts)
    return np.transpose(in_threads(score, integrators, whole, given_parts(design, folds, numbers)))
