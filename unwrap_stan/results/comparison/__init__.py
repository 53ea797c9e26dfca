"""Leave-one-out cross-validation, and comparison of fits by it."""

from unwrap_stan.results.comparison.cross_validation import Loo, loo
from unwrap_stan.results.comparison.ranking import compare

__all__ = ["Loo", "compare", "loo"]
