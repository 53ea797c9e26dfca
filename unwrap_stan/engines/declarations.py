"""What a valid Stan program declares, read from its text so that no compiler is needed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from unwrap_stan.engines.source import Source

_TOKEN = re.compile(r'"[^"\n]*"|\w+|\S')
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_DIMENSIONS = {
    name: dimensions
    for dimensions, names in enumerate(
        [
            "int real complex tuple",
            "vector row_vector complex_vector complex_row_vector simplex unit_vector ordered "
            "positive_ordered sum_to_zero_vector",
            "matrix complex_matrix corr_matrix cov_matrix cholesky_factor_corr cholesky_factor_cov "
            "column_stochastic_matrix row_stochastic_matrix sum_to_zero_matrix",
        ]
    )
    for name in names.split()
}

# A word or a sign, or else a bracket with all that it holds.
type _Item = str | tuple[str, list[_Item]]


@dataclass(frozen=True)
class Declarations:
    """The number of dimensions of each variable, by block and in the program's order."""

    data: dict[str, int]
    parameters: dict[str, int]
    transformed_parameters: dict[str, int]
    generated_quantities: dict[str, int]

    @property
    def outputs(self) -> list[str]:
        """The variables that each draw holds."""
        return [*self.parameters, *self.transformed_parameters, *self.generated_quantities]


def declarations(source: Source) -> Declarations:
    """List the variables of a valid program.

    Examples
    --------
    >>> declarations(Source("data { int N; array[N] vector[2] x; }")).data
    {'N': 0, 'x': 2}
    """
    return _declarations_in(source.code)


@lru_cache(maxsize=16)
def _declarations_in(code: str) -> Declarations:
    blocks, words = {}, []
    for item in _nested(iter(_TOKEN.findall(code))):
        if isinstance(item, str):
            words.append(item)
        else:
            blocks[" ".join(words)], words = item[1], []
    names = ("data", "parameters", "transformed parameters", "generated quantities")
    return Declarations(*(dict(_variables(blocks.get(name, []))) for name in names))


def as_declared(values: Mapping[str, Any], dimensions: Mapping[str, int]) -> dict[str, Any]:
    """The values, less any axes of size 1 that the program does not declare.

    Examples
    --------
    >>> as_declared({"sd": np.ones(1), "r": np.ones((2, 1))}, {"sd": 0, "r": 1})
    {'sd': array(1.), 'r': array([1., 1.])}
    """
    shaped = dict(values)
    for name in shaped.keys() & dimensions.keys():
        if isinstance(x := shaped[name], np.ndarray) and x.ndim > dimensions[name]:
            spare = [axis for axis, size in enumerate(x.shape) if size == 1]
            shaped[name] = x.squeeze(tuple(spare[dimensions[name] - x.ndim :]))
    return shaped


def _nested(tokens: Iterator[str], closing: str = "") -> list[_Item]:
    items: list[_Item] = []
    for token in tokens:
        if token == closing:
            break
        items.append((token, _nested(tokens, _CLOSING[token])) if token in _CLOSING else token)
    return items


def _variables(block: list[_Item]) -> Iterator[tuple[str, int]]:
    """Types are reserved words, so outside brackets each one starts a declaration."""
    items = iter(block)
    array_dimensions = 0
    for item in items:
        if item == "array":
            array_dimensions = 1 + next(items)[1].count(",")
        elif isinstance(item, str) and item in _DIMENSIONS:
            for name in _names(list(iter(items.__next__, ";"))):
                yield name, array_dimensions + _DIMENSIONS[item]
            array_dimensions = 0


def _names(rest: list[_Item]) -> list[str]:
    """The names in what follows a type: its bounds, its sizes, and names with their values."""
    if rest[0] == "<":
        rest = rest[rest.index(">") + 1 :]
    words = [",", *(item for item in rest if isinstance(item, str))]
    return [words[at + 1] for at, word in enumerate(words) if word == ","]
