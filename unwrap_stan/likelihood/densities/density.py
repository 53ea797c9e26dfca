"""What a density must say of itself, which is little, and all that then follows from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import ClassVar

import numpy as np
from scipy.special import expit

from unwrap_stan.angles import TAU, Array, wrap
from unwrap_stan.likelihood.densities import quadrature
from unwrap_stan.likelihood.densities.quadrature import by_element, closeness_of
from unwrap_stan.likelihood.splines import LogSpline
from unwrap_stan.likelihood.values import Kind

# Every density that has been defined, by name.
DENSITIES: dict[str, Density] = {}

# The logs of kappa, and of any further parameter, at which costly functions are tabulated.
_LOG_KAPPAS = np.linspace(-14, 20, 137)
_LOG_SHAPES = np.r_[np.linspace(-1, 2, 31), np.linspace(2.25, 9, 19)]
_STRETCHES, _CHUNK = 12, 8192


class Scatter(ABC):
    """A symmetric distribution of deviations from a direction, which depends on some parameters."""

    @abstractmethod
    def resultant_length(self, *parameters: Array) -> Array:
        """The mean cosine of a deviation."""

    @abstractmethod
    def mass_within(self, deviation: Array, *parameters: Array) -> Array:
        """The probability between zero and a deviation, which is from zero to half a turn."""

    @abstractmethod
    def random(self, shape: tuple[int, ...], rng: np.random.Generator, *parameters: Array) -> Array:
        """Independent deviations."""

    def cdf(self, deviation: Array, *parameters: Array) -> Array:
        """It gains 1 with every turn, so a difference of two values is right across the seam."""
        near = wrap(deviation)
        whole_turns = np.round((deviation - near) / TAU)
        return whole_turns + np.sign(near) * self.mass_within(np.abs(near), *parameters)


@dataclass(frozen=True)
class Density(Scatter):
    """A density that falls away evenly on both sides of one mode.

    A subclass needs only a `name`, a `label` for people to read, and `log_kernel`, with a Stan
    twin called `<name>_kernel`. The other methods work by quadrature, and may be overridden by
    closed forms. One that overrides `log_peak` must also have a Stan twin, `<name>_peak`.

    Every method takes kappa, and then the parameters in `shape`, all of which are positive.
    A density `is_linear` if its log kernel is linear in the closeness. A set of headings then
    tells it no more than their mean vector does.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    shape: ClassVar[Mapping[str, Kind]] = {}
    has_mode: ClassVar[bool] = True
    is_linear: ClassVar[bool] = False
    stan_folder: ClassVar[Traversable] = files("stan_templates") / "functions"

    def __init_subclass__(cls) -> None:
        DENSITIES[cls.name] = cls()

    @abstractmethod
    def log_kernel(self, closeness: Array, *parameters: Array) -> Array:
        """The log density less its value at the mode.

        Closeness is the cosine of the angle from the mode, less 1.
        """

    def log_peak(self, *parameters: Array) -> Array:
        """The log density at the mode."""
        return by_element(lambda *line: -np.log(self._masses(*line)[1].sum(axis=1)), *parameters)

    def log_density(self, closeness: Array, *parameters: Array) -> Array:
        return self.log_kernel(closeness, *parameters) + self.log_peak(*parameters)

    def slopes(self, closeness: Array, *parameters: Array) -> Iterator[Array]:
        """The derivatives of the log density, in the closeness and then in each parameter.

        They come one at a time, since the first is cheap and is often all that is wanted.
        """
        step = 1e-5 * (np.abs(closeness) + 1 / (1 + parameters[0]))
        above, below = (self.log_kernel(closeness + x, *parameters) for x in (step, -step))
        yield (above - below) / (2 * step)
        yield from _derivatives(lambda *moved: self.log_density(closeness, *moved), parameters)

    def information(self, *parameters: Array) -> list[Array]:
        """One heading's expected information, on its direction and then on each parameter."""
        table = self._information_table
        _, on_direction, *on_logs = np.moveaxis(np.exp(table(*parameters)), -1, 0)
        sizes = table.clipped(*parameters)
        return [on_direction, *(x / size**2 for x, size in zip(on_logs, sizes, strict=True))]

    def efficiency(self, *parameters: Array) -> Array:
        """The information on the direction, over the mean pull toward it.

        It is 1 for a von Mises. With heavy tails it is less, since a heading that moves away from
        the mode also loses weight.
        """
        logs = self._information_table(*parameters)
        return np.exp(logs[..., 1] - logs[..., 0])

    def resultant_length(self, *parameters: Array) -> Array:
        return expit(self._length_table(*parameters))

    def mass_within(self, deviation: Array, *parameters: Array) -> Array:
        def unscaled(upto: Array, *line: Array) -> Array:
            places, weights = quadrature.from_mode(upto, line[0])
            return np.vecdot(weights, np.exp(self.log_kernel(closeness_of(places), *line)))

        return by_element(unscaled, deviation, *parameters) * np.exp(self.log_peak(*parameters))

    def random(self, shape: tuple[int, ...], rng: np.random.Generator, *parameters: Array) -> Array:
        lines = np.column_stack([np.broadcast_to(x, shape).ravel() for x in parameters])
        sizes, waiting = np.empty(len(lines)), np.arange(len(lines))
        while len(waiting):
            some, waiting = waiting[:_CHUNK], waiting[_CHUNK:]
            sizes[some], is_rejected = self._try_sizes(rng, *lines[some].T[..., None])
            waiting = np.concatenate([waiting, some[is_rejected]])
        return (sizes * rng.choice([-1, 1], len(sizes))).reshape(shape)

    def stan_functions(self) -> dict[str, str]:
        """The text of its kernel, and of its peak if it has one of its own, by name."""
        found = {
            name: self.stan_folder / f"{name}.stan"
            for name in (f"{self.name}_kernel", f"{self.name}_peak")
        }
        return {name: x.read_text("utf-8").rstrip() for name, x in found.items() if x.is_file()}

    def _try_sizes(self, rng: np.random.Generator, *line: Array) -> tuple[Array, Array]:
        """Propose from a staircase that lies above the density, and say which to reject."""
        # Headings with the same parameters share a staircase.
        _, first, each = np.unique(line[0][:, 0], return_index=True, return_inverse=True)
        if any((x[first][each] != x).any() for x in line[1:]):
            first = each = np.arange(len(each))
        edges = quadrature.edges(line[0][first], _STRETCHES)
        tops = self.log_kernel(closeness_of(edges[:, :-1]), *(x[first] for x in line))
        masses = np.cumsum(np.exp(tops) * np.diff(edges), axis=1)[each]
        which, where, whether = rng.random((3, len(each)))
        step = (masses[:, :-1] < which[:, None] * masses[:, -1:]).sum(axis=1)
        sizes = edges[each, step] + where * np.diff(edges)[each, step]
        heights = self.log_kernel(closeness_of(sizes[:, None]), *line)[:, 0]
        return sizes, whether > np.exp(heights - tops[each, step])

    def _masses(self, *line: Array) -> tuple[Array, Array]:
        """Closenesses all round the circle, and the kernel's mass at each."""
        closeness, weights = quadrature.whole_circle(line[0])
        return closeness, weights * np.exp(self.log_kernel(closeness, *line))

    def _tabulated(self, function: Callable[..., Array]) -> LogSpline:
        grids = [_LOG_KAPPAS, *[_LOG_SHAPES] * len(self.shape)]
        return LogSpline(lambda *parameters: by_element(function, *parameters), grids)

    @cached_property
    def _length_table(self) -> LogSpline:
        def log_odds(*line: Array) -> Array:
            closeness, masses = self._masses(*line)
            shortfall = -np.vecdot(closeness, masses) / masses.sum(axis=1)
            return np.log(np.maximum(1 - shortfall, 1e-12) / shortfall)

        return self._tabulated(log_odds)

    @cached_property
    def _information_table(self) -> LogSpline:
        """The logs of the mean pull, and of the information on the direction and on each log."""

        def logs(*line: Array) -> Array:
            closeness, masses = self._masses(*line)
            pull, *gradients = self.slopes(closeness, *line)
            terms = [pull * (1 + closeness), pull**2 * -closeness * (2 + closeness)]
            terms += [(gradient * x) ** 2 for gradient, x in zip(gradients, line, strict=True)]
            means = np.column_stack([np.vecdot(x, masses) / masses.sum(axis=1) for x in terms])
            return np.log(np.maximum(means, 1e-14))

        return self._tabulated(logs)


def _derivatives(function: Callable[..., Array], point: tuple[Array, ...]) -> list[Array]:
    """By central differences, which stay at or above zero."""
    found = []
    for k, x in enumerate(point):
        step = 1e-5 * x + 1e-9
        ends = np.maximum(x - step, 0), x + step
        below, above = (function(*point[:k], end, *point[k + 1 :]) for end in ends)
        found.append((above - below) / (ends[1] - ends[0]))
    return found
