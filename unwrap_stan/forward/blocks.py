"""Work in blocks, so that memory does not grow with draws times rows."""

from collections.abc import Iterator

import numpy as np

from unwrap_stan.angles import Array
from unwrap_stan.forward.parameters import Draws

# Numbers in one working array: enough to hide Python's overhead, and few enough to stay in cache.
BLOCK = 250_000


def blocks(count: int, numbers_each: int) -> Iterator[slice]:
    """Slices that cover `count` items, each of which needs this many numbers."""
    step = max(1, BLOCK // max(1, numbers_each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def take_draws(draws: Draws, part: slice | Array) -> dict[str, Array]:
    return {name: values[part] for name, values in draws.items()}


def draws_to_check(columns: Array, most_ends: int, least: int) -> Array:
    """Draws to check a claim at: where each column is least and greatest, the first columns
    first, and then evenly spaced ones until there are `least`."""
    ends = np.column_stack([columns.argmin(axis=0), columns.argmax(axis=0)]).ravel()[:most_ends]
    spaced = np.linspace(0, len(columns) - 1, max(least - len(set(ends)), 0), dtype=int)
    return np.union1d(ends, spaced)


def draws_from_the_edge_in(columns: Array, count: int) -> Array:
    """The draws at which the columns are farthest from their means, and ever fewer of the rest."""
    distances, steps = np.square(columns - columns.mean(axis=0)).sum(axis=1), np.arange(count)
    return np.argsort(-distances)[
        steps + ((len(columns) - count) * (steps / count) ** 2).astype(int)
    ]
