"""Copies of the study, simulated from the posterior and reduced to what a check compares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.errors import UnwrapError, whole_number
from unwrap_stan.forward.blocks import blocks, take_draws
from unwrap_stan.forward.parameters import Draws
from unwrap_stan.forward.simulator import simulator_for
from unwrap_stan.plot.bins import Bins
from unwrap_stan.plot.sample import Origin, Sample
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.results.saved_fit import row_of_heading
from unwrap_stan.threads import in_threads

MOST_HEADINGS = 5_000_000
# A check simulates about this many headings in all, which takes about a second.
_BUDGET = 4_000_000
# Whatever the budget allows, the number of copies stays within these limits.
_FEWEST, _MOST = 60, 1000


@dataclass(frozen=True)
class Statistics:
    """For each panel: each bin's share, and the mean vectors of the angles and their doubles."""

    shares: Array
    mean: Array
    doubled: Array

    @classmethod
    def of(cls, sample: Sample, bins: Bins) -> Statistics:
        vectors = sample.vectors
        return cls(sample.shares(bins), sample.average(vectors), sample.average(vectors * vectors))


def simulated_statistics(
    fitted: Fitted, observed: Sample, origin: Origin, bins: Bins, groups: str, seed: int | None
) -> Statistics:
    """The statistics of each simulated copy, with the copies along a first axis."""
    _check_size(fitted)
    row = row_of_heading(fitted.design)
    facets = replace(observed.facets, of_row=observed.facets.of_row[row])
    blank = replace(observed, counts=np.ones(len(row)), facets=facets)
    origins = origin.by_row[row]

    def summarise(_: Draws, headings: Array) -> Statistics:
        return Statistics.of(blank.with_headings(headings - origins), bins)

    each = summarise_copies(summarise, fitted, groups, seed)
    return Statistics(*map(np.array, zip(*(vars(one).values() for one in each), strict=True)))


def _check_size(fitted: Fitted) -> None:
    counts = fitted.design.counts
    size = int(counts.sum())
    if size > MOST_HEADINGS:
        raise UnwrapError(
            f"A check simulates every heading {_FEWEST} times, so it takes up to "
            f"{MOST_HEADINGS:,} and not {size:,}. Check a fit to part of the table."
        )
    if size > len(counts) and not fitted.record.has_models_likelihood:
        raise UnwrapError(
            "A check needs a simulated heading for each counted one, and y_rep has only one for "
            "each row. Fit the table with a row for each heading."
        )


def summarise_copies[Summary](
    summarise: Callable[[Draws, Array], Summary],
    fitted: Fitted,
    groups: str,
    seed: int | None,
    most: int = _MOST,
) -> list[Summary]:
    """Of each copy, from its one draw and the headings of a whole study, in radians."""
    design, size = fitted.design, int(fitted.design.counts.sum())
    wanted = min(int(np.clip(_BUDGET // size, _FEWEST, most)), fitted.sample_count)
    draws = take_draws(fitted.draws, np.linspace(0, fitted.sample_count - 1, wanted, dtype=int))

    def summaries(part: slice, headings: Array) -> list[Summary]:
        numbers = range(part.start, part.stop)
        each = zip(numbers, headings, strict=True)
        return [summarise(take_draws(draws, slice(k, k + 1)), copy) for k, copy in each]

    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    if not fitted.record.has_models_likelihood:
        return summaries(slice(0, wanted), draws["y_rep"])
    rows = design.table.rows.iloc[row_of_heading(design)]
    simulator = simulator_for(design, rows, groups, rng, given_headings=fitted.is_given_headings)

    def simulate(part: slice, stream: np.random.Generator) -> list[Summary]:
        own, some = simulator.with_stream(stream), take_draws(draws, part)
        return summaries(part, own.headings(own.values(some), some, part.stop - part.start))

    parts = list(blocks(wanted, simulator.size))
    return list(chain.from_iterable(in_threads(simulate, parts, rng.spawn(len(parts)))))
