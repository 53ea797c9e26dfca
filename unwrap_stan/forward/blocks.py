"""Work in blocks, so that memory does not grow with draws times rows."""

from collections.abc import Iterator

from unwrap_stan.circular import Array
from unwrap_stan.forward.parameters import Draws

# Numbers in one working array: enough to hide Python's overhead, and few enough to stay in cache.
BLOCK = 250_000


def blocks(count: int, numbers_each: int) -> Iterator[slice]:
    """Slices that cover `count` items, each of which needs this many numbers."""
    step = max(1, BLOCK // max(1, numbers_each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def take_draws(draws: Draws, part: slice) -> dict[str, Array]:
    return {name: values[part] for name, values in draws.items()}
