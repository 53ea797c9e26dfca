"""The one check between a fit and any result that is computed from the model in NumPy."""

from unwrap_stan.errors import UnwrapError
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.results.inference_data import Fit
from unwrap_stan.results.storage import read_fit


def read_modelled(fit: Fit, asker: str, *, instead: str | None = None) -> Fitted:
    """Read a fit for the function `asker`, unless an edit has changed its likelihood.

    `instead` names the quantity of an edited program, `log_lik` or `y_rep`, that can serve the
    asker. The fit is then let through if it has that, and the asker must use it wherever
    `record.has_models_likelihood` is false.
    """
    fitted = read_fit(fit)
    if fitted.record.has_models_likelihood:
        return fitted
    rows = len(fitted.design.table.rows)
    if instead in fitted.posterior and fitted.posterior[instead].shape[2:] == (rows,):
        return fitted
    remedy = (
        f"Add `vector[N] {instead}` to its generated quantities, and fit again."
        if instead
        else "Compute what you need in its generated quantities, and read that from fit.posterior."
    )
    raise UnwrapError(
        f"{asker} cannot use the model's formulas, because the edited program has another "
        f"likelihood. {remedy}"
    )
