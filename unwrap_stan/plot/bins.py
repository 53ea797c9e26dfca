"""Headings counted in bins, and drawn as stacked dots or as an equal-area rose."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from unwrap_stan.angles import TAU, Array, wrap
from unwrap_stan.plot.angle_scale import diagonal_opposite, draw_rings
from unwrap_stan.plot.canvas import add_discs, round_numbers

if TYPE_CHECKING:
    from matplotlib.projections.polar import PolarAxes

# The numbers of stacks to try, from large dots to small. With each of them, the eight compass
# points and the whole hours lie at the centres of stacks.
_STACKS = (48, 72, 120, 144)
_TALLEST_STACK = 0.85


@dataclass(frozen=True)
class Bins:
    """Equal bins round the circle, the first centred on `origin`."""

    count: int
    origin: float = 0.0

    @classmethod
    def suiting(cls, headings: Array, about: int) -> Bins:
        """Nearly `about` bins, which each hold as many of the values that rounding allows.

        Otherwise headings to the nearest 10 degrees would make every other 15-degree bin
        twice as full.
        """
        values = np.unique(wrap(headings).round(9))
        if 4 <= len(values) <= 720:
            points = round(TAU / np.diff(values, append=values[0] + TAU).clip(1e-9).min())
            steps = (values - values[0]) * points / TAU
            divisors = [n for n in range(min(points, 12), 61) if points % n == 0]
            if divisors and points <= 720 and np.abs(steps - steps.round()).max() < 0.05:
                count = min(divisors, key=lambda n: abs(np.log(n / about)))
                step = TAU / points
                nearest_zero = float(wrap(values[0], units=step))
                return cls(count, nearest_zero + step / 2 * (points // count % 2 == 0))
        return cls(about)

    @property
    def width(self) -> float:
        return TAU / self.count

    @property
    def centres(self) -> Array:
        return self.origin + self.width * np.arange(self.count)

    def index(self, headings: Array) -> Array:
        # In place, since a check bins millions of headings.
        along = headings - self.origin
        along /= self.width
        along += 0.5
        place = np.floor(along, out=along).astype(np.intp)
        # NumPy divides whole numbers several times faster than it finds their remainders.
        whole_turns = place // self.count
        whole_turns *= self.count
        place -= whole_turns
        return place

    def tally(self, headings: Array, counts: Array | None, panel: Array, panels: int) -> Array:
        """How many headings fall in each, as panels by bins."""
        place = self.index(headings)
        place += panel * self.count
        return np.bincount(place, counts, panels * self.count).reshape(panels, self.count)

    def outline(self, radii: Array) -> tuple[Array, Array]:
        """The closed edge of a rose with these radii, fine enough for its arcs to look round."""
        across = np.linspace(-0.5, 0.5, 2 + 180 // self.count) * self.width
        angles, heights = (self.centres[:, None] + across).ravel(), np.repeat(radii, len(across))
        return np.append(angles, angles[-1]), np.append(heights, heights[0])


@dataclass(frozen=True)
class Stacks:
    """Dots outside the circle, as panels by bins. Each stands for `per_dot` headings."""

    bins: Bins
    dots: Array
    per_dot: int

    @classmethod
    def of(cls, headings: Array, counts: Array, panel: Array, panels: int) -> Stacks:
        """The largest dots that fit. If none do, each of the smallest stands for several."""
        for bins in map(Bins, _STACKS):
            tally = bins.tally(headings, counts, panel, panels)
            crowding = tally.max() / (_TALLEST_STACK // bins.width)
            if crowding <= 1:
                return cls(bins, tally.astype(int), 1)
        power = 10 ** int(np.log10(crowding))
        per_dot = next(n * power for n in (1, 2, 5, 10) if n * power >= crowding)
        return cls(bins, np.ceil(tally / per_dot).astype(int), per_dot)

    @property
    def room(self) -> float:
        return max(0.25, (self.dots.max() + 0.5) * self.bins.width)

    def draw(self, ax: PolarAxes, panel: int, colour: str) -> None:
        dots, width = self.dots[panel], self.bins.width
        storey = np.concatenate([np.arange(height) for height in dots])
        centres = np.column_stack([self.bins.centres.repeat(dots), 1 + (storey + 0.7) * width])
        add_discs(ax, centres, 0.92 * width / (2 + 2 * self.room), facecolor=colour, gid="dots")


def rose_radii(shares: Array, largest: float) -> Array:
    """A bin's area, and not its length, is in proportion to its share."""
    return 0.93 * np.sqrt(shares / largest)


def draw_share_rings(ax: PolarAxes, bins: Bins, shares: Array, largest: float) -> None:
    """Draw a rose's scale. `largest` is the share that reaches the rim, in every panel."""
    percents = np.array(round_numbers(0, 100 * largest, 4, (1, 2, 5, 10))[1:])
    mean = float(np.angle(shares @ np.exp(1j * bins.centres)))
    labels = [f"{percent:g}%" for percent in percents]
    draw_rings(ax, rose_radii(percents / 100, largest), labels, diagonal_opposite(mean))


def draw_rose(ax: PolarAxes, bins: Bins, shares: Array, largest: float, colour: str) -> None:
    draw_share_rings(ax, bins, shares, largest)
    radii = rose_radii(shares, largest)
    ax.bar(bins.centres, radii, bins.width, color=colour, alpha=0.6, ec="white", lw=0.5)
