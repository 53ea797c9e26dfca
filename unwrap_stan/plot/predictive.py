"""The posterior predictive check: observed headings against those that the model simulates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unwrap_stan.circular import Array, check_probability
from unwrap_stan.design.coefficients import Measure
from unwrap_stan.errors import UnwrapError
from unwrap_stan.plot.canvas import (
    COLOURS,
    INK,
    add_legend,
    add_panel,
    check_choice,
    columns_for,
    label_lines,
    line_key,
    new_figure,
    panels,
    patch_key,
    size_for_lines,
)
from unwrap_stan.plot.dial import Dial
from unwrap_stan.plot.observed import Sample
from unwrap_stan.plot.replicates import Statistics, simulated_statistics
from unwrap_stan.plot.sectors import Sectors, draw_scale, rose_radii
from unwrap_stan.results.gate import read_modelled
from unwrap_stan.results.inference_data import Fit
from unwrap_stan.results.prediction import GROUPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LENGTHS = {"resultant": "Resultant length", "doubled": "Resultant length of doubled angles"}
_KINDS = ("all", "rose", *_LENGTHS)
_SIMULATED: dict[str, Any] = {"color": COLOURS[0], "alpha": 0.35}


def check(
    fit: Fit,
    by: str | Sequence[str] | None = None,
    *,
    groups: str = "fitted",
    kind: str = "all",
    prob: float = 0.95,
    seed: int | None = 0,
    units: str | float | None = None,
    compass: bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the observed headings against copies of the study that the model simulates.

    Each condition gets an equal-area rose, with the range of the copies' roses. Below are the
    resultant lengths. A von Mises model nearly always matches that of the headings, and it is
    that of the doubled angles that shows a second mode, an axis or a share of lost animals.

    Parameters
    ----------
    fit
        The result of `Model.fit`.
    by
        The predictors and groups that make the panels. Numbers with many values are cut at
        their quartiles.
    groups
        `"fitted"` simulates these animals again. `"new"` draws others, and so also checks the
        spread between animals.
    kind
        `"all"`, or only the `"rose"`, the `"resultant"` or that of the `"doubled"` angles.
    prob
        The share of the copies inside each band. There are about 1,000 copies of a small
        study, and 60 of a large one.
    seed
        Seeds the simulation.
    units
        The units to show, if not the model's.
    compass
        Whether zero is at the top, and angles run clockwise. By default only hours do.
    ax
        Axes to draw on, where `kind` leaves one panel.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import unwrap_stan as us
    >>> table = {"heading": [10, 350, 20, 5, 100, 80, 95, 85], "cue": [0, 0, 0, 0, 1, 1, 1, 1]}
    >>> fit = us.Model("heading ~ cue", data=table, units="degrees").fit(seed=1, progress=False)
    >>> [ax.get_title() for ax in us.plot.check(fit, by="cue", kind="rose").axes]
    ['cue = 0', 'cue = 1']
    """
    check_probability(prob)
    check_choice("kind", kind, _KINDS)
    check_choice("groups", groups, GROUPS)
    if groups == "fitted":
        fitted = read_modelled(fit, "plot.check", instead="y_rep")
    else:
        fitted = read_modelled(fit, "plot.check, for other groups than the fitted ones,")
    sample = Sample.fitted(fitted.design, by)
    dial = Dial.of(fitted, Measure.DIRECTION, units, compass)
    sectors, titles = sample.sectors(), sample.split.titles
    observed = Statistics.of(sample, sectors)
    simulated = simulated_statistics(fitted, sample, sectors, groups, seed)

    def band(copies: Array) -> Array:
        # With few copies, NumPy's default quantiles hold too little of the next one.
        return np.quantile(copies, [(1 - prob) / 2, 0.5, (1 + prob) / 2], 0, method="weibull")

    lengths = [name for name in _LENGTHS if kind in ("all", name)]
    figure, roses, strips = _lay_out(kind, titles, ax)
    shares = band(simulated.shares)
    largest = max(shares.max(), observed.shares.max())
    for k, rose in enumerate(roses):
        _draw_roses(rose, sectors, observed.shares[k], shares[:, k], largest)
        dial.draw_face(rose, titles[k])
    for strip, name in zip(strips, lengths, strict=True):
        _draw_lengths(strip, getattr(observed, name), band(getattr(simulated, name)))
        strip.set_xlabel(_LENGTHS[name], fontsize="small")
        label_lines(strip, [title * (strip is strips[0]) for title in titles])
    if ax is None:
        entries = [
            (line_key(color=INK, marker="o", markersize=4, linewidth=1), "observed"),
            (patch_key(**_SIMULATED), f"{100 * prob:g}% of simulated studies"),
        ]
        add_legend(figure, entries)
    return figure


def _lay_out(kind: str, titles: list[str], ax: Axes | None) -> tuple[Figure, list[Any], list[Any]]:
    """The figure, its polar panels, and its straight ones, which have a line per condition."""
    count, (width, height) = len(titles), size_for_lines(titles)
    if kind == "rose":
        return *panels([True] * count, ax=ax, size=(2.9, 3)), []
    if kind in _LENGTHS:
        figure, strips = panels([False], ax=ax, size=(width + 1, height + 0.3))
        return figure, [], strips
    if ax is not None:
        raise UnwrapError('ax= holds one panel. Choose which with kind=, as in kind="resultant".')
    columns = columns_for(count)
    rows = -(-count // columns)
    figure = new_figure(max(2.9 * columns, width + 3), 2.8 * rows + height)
    halves = figure.add_gridspec(2, height_ratios=[2.8 * rows, height - 0.3])
    above, below = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    grid, pair = above.add_gridspec(rows, columns), below.add_gridspec(1, 2)
    roses = [add_panel(above, grid[k], True) for k in range(count)]
    return figure, roses, [add_panel(below, pair[k], False) for k in range(2)]


def _draw_roses(ax: Any, sectors: Sectors, observed: Array, band: Array, largest: float) -> None:
    draw_scale(ax, sectors, observed, largest)
    (angles, lower), (_, upper) = (sectors.outline(rose_radii(x, largest)) for x in band[::2])
    ax.fill_between(angles, lower, upper, linewidth=0, gid="simulated", **_SIMULATED)
    outline = sectors.outline(rose_radii(observed, largest))
    ax.plot(*outline, color=INK, linewidth=1, gid="observed")


def _draw_lengths(ax: Axes, observed: Array, band: Array) -> None:
    lower, middle, upper = band
    line = np.arange(len(observed))
    ax.hlines(line, lower, upper, linewidth=8, gid="simulated", **_SIMULATED)
    ax.plot(middle, line, "|", color=COLOURS[0], markersize=8)
    ax.plot(observed, line, "o", color=INK, markersize=4, gid="observed")
    ax.locator_params(axis="x", nbins=5)
