"""The von Mises density, for which everything has a closed form."""

from collections.abc import Iterator

import numpy as np
from scipy.special import i0e

from unwrap_stan.angles import TAU, Array, kappa_to_resultant, resultant_slope, rough_kappa
from unwrap_stan.likelihood.densities.density import Density


class VonMises(Density):
    name = "von_mises"
    label = "von Mises"
    is_linear = True

    def log_kernel(self, closeness: Array, kappa: Array) -> Array:
        return kappa * closeness

    def log_peak(self, kappa: Array) -> Array:
        return -np.log(TAU * i0e(kappa))

    def slopes(self, closeness: Array, kappa: Array) -> Iterator[Array]:
        yield kappa
        yield closeness + 1 - kappa_to_resultant(kappa)

    def information(self, kappa: Array) -> list[Array]:
        return [kappa * kappa_to_resultant(kappa), resultant_slope(kappa)]

    def efficiency(self, kappa: Array) -> Array:
        return np.ones(())

    def resultant_length(self, kappa: Array) -> Array:
        return kappa_to_resultant(kappa)

    def cdf(self, deviation: Array, kappa: Array) -> Array:
        from scipy.stats import vonmises  # slow to import

        return vonmises.cdf(deviation, np.maximum(kappa, 1e-300)) - 0.5

    def random(self, shape: tuple[int, ...], rng: np.random.Generator, kappa: Array) -> Array:
        return rng.vonmises(0, kappa, shape)


def best_log_density(length: Array) -> Array:
    """Nearly the highest mean log density that any kappa gives headings with this resultant."""
    length = np.clip(length, 0, 1 - 1e-9)
    return VonMises().log_density(length - 1, rough_kappa(length))
