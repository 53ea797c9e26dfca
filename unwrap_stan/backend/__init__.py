"""Compiles Stan programs through the cache, and runs them."""

from unwrap_stan.backend.compilation import Executable, compile_program
from unwrap_stan.backend.density import log_prob
from unwrap_stan.backend.draws import Run
from unwrap_stan.backend.installation import install_cmdstan
from unwrap_stan.backend.options import check_settings
from unwrap_stan.backend.sampling import sample
from unwrap_stan.backend.source import Source
from unwrap_stan.backend.stan_json import to_json, write_json
from unwrap_stan.backend.stanc import Declarations, declarations

__all__ = [
    "Declarations",
    "Executable",
    "Run",
    "Source",
    "check_settings",
    "compile_program",
    "declarations",
    "install_cmdstan",
    "log_prob",
    "sample",
    "to_json",
    "write_json",
]
