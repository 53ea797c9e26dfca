"""The standardised form of a design matrix, in which no origin or unit of a predictor shows.

Default priors are stated in this form, and the pilot works in it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from unwrap_stan.angles import Array
from unwrap_stan.design.coding import Coding
from unwrap_stan.likelihood import Kind
from unwrap_stan.spec.links import Link


@dataclass(frozen=True)
class Standard:
    """The standardised coefficients are `scale * (centring @ b)`.

    `constant` combines the indicators into a column of ones, or is zero where they cannot.
    `is_centred` marks the rows of `centring` that can differ from the identity's. It follows
    from the terms alone, so that the program does not change with the table.
    """

    centring: Array
    scale: Array
    constant: Array
    is_centred: Array

    @property
    def to_coefficients(self) -> Array:
        """Multiplies standardised coefficients to give `b`, and `X` to give its standard form."""
        return solve_triangular(self.centring, np.diag(1 / self.scale), unit_diagonal=True)


def standardise(coding: Coding, X: Array, counts: Array, link: Link) -> Standard:
    """Free each slope of the lower-order columns that it contains, and scale what is left.

    So `year` is centred, and `cue:year` and `I(year**2)` no longer echo `cue` and `year`.
    """
    size, indicators = len(coding), coding.indicators
    constant = constant_combination(coding, X)
    # Its columns have the same weighted products as those of X, in far fewer rows.
    small = np.asarray(np.linalg.qr(X * np.sqrt(counts / counts.sum())[:, None], mode="r"))
    freeing, scale = np.eye(size), np.ones(size)
    is_centred = np.zeros(size, dtype=bool)
    # A smooth has freed and scaled its own bends.
    for j, column in enumerate(coding.columns[: coding.unpenalised]):
        if constant[j]:
            continue
        lower = np.zeros(size, dtype=bool)
        # An angle is never centred, and under an anchored link zero is a real place.
        if not link.anchored and (j >= indicators or link.kind is not Kind.DIRECTION):
            if j >= indicators:
                lower[:j] = [other.variables <= column.variables for other in coding.columns[:j]]
            is_centred |= lower | (constant != 0)
            basis = np.column_stack([constant, freeing[:, lower] / scale[lower]])
            freeing[:, j] -= basis @ np.linalg.lstsq(small @ basis, small[:, j], rcond=1e-9)[0]
        if j >= indicators:
            scale[j] = np.linalg.norm(small @ freeing[:, j])
    return Standard(np.linalg.inv(freeing), scale, constant, is_centred)


def constant_combination(coding: Coding, X: Array) -> Array:
    constant = np.zeros(len(coding))
    if coding.columns and not coding.columns[0].parts:
        constant[0] = 1
    elif coding.indicators:
        # Leading columns only, which keeps the centring triangular.
        complete = (np.cumsum(X[:, : coding.indicators], axis=1) == 1).all(axis=0)
        constant[: complete.argmax() + 1] = complete.any()
    return constant
