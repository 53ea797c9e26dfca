"""How well each slope fits the headings, as far out as the predictor's spacing can resolve.

A Fourier transform tries thousands of windings at the cost of a few.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from unwrap_stan.angles import TAU, Array

# In radians per SD: eleven turns over an evenly spread predictor. Slopes past this are fast.
FAST = 20.0
_MOST_ENTRIES = 2**20
_LEAST_GAPS = 5

# The slopes that are tried differ by one radian over the predictor's whole range.
_PADDING = TAU


@dataclass(frozen=True)
class Spectrum:
    """`sums` are, by pool and slope, those of the headings' vectors with the slope taken out."""

    slopes: Array
    sums: Array

    @property
    def is_fast(self) -> Array:
        return np.abs(self.slopes) > FAST


def find_spectrum(x: Array, vectors: Array, pool: Array) -> Spectrum | None:
    """For `x` in SDs, and pools numbered from zero. None if no fast slope can be resolved."""
    pools, span = pool.max() + 1, np.ptp(x)
    reach = _resolvable_slope(x, pool)
    if reach > FAST:
        reach = min(reach, _MOST_ENTRIES / (4 * pools * span))
    if reach <= FAST:
        return None
    # Rounding x to this step moves no vector by more than an eighth of a turn.
    step = np.pi / (2 * reach)
    size = fft.next_fast_len(int(_PADDING * (span / step + 2)))
    place = np.round(x / step).astype(int) % size
    # Only the peaks' places are wanted, and single precision finds them in half the time.
    binned = np.zeros((pools, size), np.complex64)
    np.add.at(binned, (pool, place), vectors.astype(np.complex64))
    most = (size - 1) // 4
    slopes = np.arange(-most, most + 1) * (TAU / (size * step))
    sums = fft.fft(binned, overwrite_x=True)
    return Spectrum(slopes, np.hstack([sums[:, size - most :], sums[:, : most + 1]]))


def _resolvable_slope(x: Array, pool: Array) -> float:
    """Half a turn between close neighbours. Any faster slope has a slower twin that fits alike."""
    order = np.lexsort((x, pool))
    gaps = np.diff(x[order])[np.diff(pool[order]) == 0]
    gaps = gaps[gaps > 1e-9]
    return float(np.pi / np.quantile(gaps, 0.25)) if len(gaps) >= _LEAST_GAPS else 0.0
