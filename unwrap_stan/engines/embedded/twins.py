"""Quicker twins of the package's Stan functions, which stanli runs in their place.

stanli is quick at arithmetic on whole vectors, and slow at loops that branch. Compiled Stan is the
other way round. A twin gives the same numbers, and a function that the user has edited runs as it
is written.
"""

import re
from functools import cache
from importlib.resources import files

from unwrap_stan.codegen.templates import library_functions
from unwrap_stan.engines.source import Source


def with_twins(source: Source) -> str:
    """The program's code, with each function that has a twin replaced by it."""
    code = source.code
    for original, twin in _twins():
        code = original.sub(twin, code)
    return code


@cache
def _twins() -> list[tuple[re.Pattern[str], str]]:
    """A pattern for each function however its lines are broken, and the code of its twin."""
    twins = []
    for file in (files("stan_templates") / "embedded").iterdir():
        words = Source(library_functions()[file.name.removesuffix(".stan")]).code.split()
        pattern = re.compile(r"\s+".join(map(re.escape, words)))
        twins.append((pattern, Source(file.read_text("utf-8")).code))
    return twins
