"""Figures for a paper. Each function returns a Matplotlib figure, to adjust and save."""

from unwrap_stan.plot.chains import posterior, trace
from unwrap_stan.plot.observed import headings
from unwrap_stan.plot.predictive import check

__all__ = ["check", "headings", "posterior", "trace"]
