"""Bayesian regression on angles, from formulas to readable Stan programs."""

from importlib.metadata import version

from unwrap_stan import cache, circular, priors
from unwrap_stan.backend import install_cmdstan
from unwrap_stan.errors import (
    DataError,
    FormulaError,
    PriorError,
    StanError,
    ToolchainError,
    UnwrapError,
    UnwrapWarning,
)
from unwrap_stan.model import Model
from unwrap_stan.results.diagnosis import Problem, diagnose
from unwrap_stan.results.summary import summary
from unwrap_stan.spec.families import mixture, swap

__version__ = version("unwrap-stan")
__all__ = [
    "DataError",
    "FormulaError",
    "Model",
    "PriorError",
    "Problem",
    "StanError",
    "ToolchainError",
    "UnwrapError",
    "UnwrapWarning",
    "cache",
    "circular",
    "diagnose",
    "install_cmdstan",
    "mixture",
    "priors",
    "summary",
    "swap",
]
