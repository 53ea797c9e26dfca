"""Priors from what a biologist knows. Each helper returns text for `Model(priors=...)`."""

from scipy.special import ndtri

from unwrap_stan.circular import check_probability, resultant_to_kappa
from unwrap_stan.errors import PriorError, listing
from unwrap_stan.spec.distributions import PriorForLink
from unwrap_stan.spec.links import LINKS, Kind

__all__ = ["direction", "resultant"]


def direction(centre: float, *, within: float, prob: float = 0.95) -> str:
    """A prior for an angle that lies `within` some distance of `centre`, with probability `prob`.

    Both are in the model's units, whichever those are. The prior is a wrapped normal, so past a
    third of a turn its tails wrap round and add a little to `prob`.

    Examples
    --------
    >>> direction(90, within=20)
    'normal(90, 10.2)'
    """
    check_probability(prob)
    if not within > 0:
        raise PriorError(f"within is a distance above zero, not {within!r}.")
    return f"normal({centre:.12g}, {within / ndtri((1 + prob) / 2):.4g})"


def resultant(lower: float, upper: float, *, prob: float = 0.95, link: str = "softplus") -> str:
    """A prior for kappa's intercept, from limits on the mean resultant length.

    The length lies between `lower` and `upper` with probability `prob`. `link` is the model's
    link for kappa. A model with another link refuses the prior.

    Examples
    --------
    >>> resultant(0.5, 0.9)
    'normal(3.041, 1.152)'
    """
    check_probability(prob)
    links = [name for name, one in LINKS.items() if one.kind is Kind.CONCENTRATION]
    if link not in links:
        raise PriorError(f'kappa has no link "{link}". Its links are {listing(links)}.')
    if not 0 < lower < upper < 1:
        raise PriorError("Give two mean resultant lengths between 0 and 1, the lower one first.")
    low, high = LINKS[link].invert(resultant_to_kappa([lower, upper]))
    scale = (high - low) / 2 / ndtri((1 + prob) / 2)
    prior = PriorForLink(f"normal({(low + high) / 2:.4g}, {scale:.4g})")
    prior.link = link
    return prior
