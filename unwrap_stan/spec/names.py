"""Users' column names, made safe for Stan and kept apart from the program's own names."""

import re
import unicodedata
from collections.abc import Iterable

_STAN_WORDS = """
    array auto break cholesky_factor_corr cholesky_factor_cov column_stochastic_matrix complex
    complex_matrix complex_row_vector complex_vector continue corr_matrix cov_matrix data else
    export extern false fatal_error for functions generated if in int jacobian lower matrix model
    multiplier offset ordered parameters positive_ordered print profile quantities real reject
    repeat return row_stochastic_matrix row_vector simplex static struct sum_to_zero_matrix
    sum_to_zero_vector target then transformed true truncate tuple typedef unit_vector until upper
    var vector void while
"""
_OWN_WORDS = """
    N arctan cells chain circular_modulo count draw log_lik mu kappa n prior_only row softplus
    y_rep
"""
_RESERVED = frozenset((_STAN_WORDS + _OWN_WORDS).split())

# A group gives its name to cell_<group> and N_<group>, so it has more to avoid.
_RESERVED_FOR_GROUPS = frozenset({"direction", "resultant"})

# The program's other names start with one of these, and Stan's special functions end so.
_OWN_PATTERN = re.compile(
    r"(A|K|L|N|X|Z|axes|b|cell|centre|centring|conditions|constant|cor|floor|free|group|info"
    r"|links|lower|noise|offset|prior|r|root|sd|share|spread|term|total|turns|upper|window|z)_.*"
    r"|.*_(cdf|jacobian|lccdf|lcdf|lp|lpdf|lpmf|lupdf|lupmf|rng)"
)


def stan_name(text: str, taken: Iterable[str] = (), *, is_group: bool = False) -> str:
    """The nearest name to `text` that is free for a Stan variable.

    >>> stan_name("Käfer Nr."), stan_name("data"), stan_name("id", taken=["id"])
    ('Kafer_Nr', 'data_', 'id2')
    """
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    name = "_".join(re.findall("[A-Za-z0-9]+", "".join(letters)))[:40].rstrip("_")
    if not name[:1].isalpha():
        name = ("group" if is_group else "response") + name
    if _OWN_PATTERN.fullmatch(name):
        name = name.replace("_", "")
    if name in _RESERVED or (is_group and name in _RESERVED_FOR_GROUPS):
        name += "1" if _OWN_PATTERN.fullmatch(name + "_") else "_"
    return numbered(name, taken)


def numbered(name: str, taken: Iterable[str]) -> str:
    """The name, with the lowest number that sets it apart from those taken."""
    used = set(taken)
    candidates = (f"{name}{number}" if number > 1 else name for number in range(1, len(used) + 2))
    return next(candidate for candidate in candidates if candidate not in used)
