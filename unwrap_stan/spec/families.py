"""Families: the distributions that a heading can follow, and their parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

from unwrap_stan.errors import UnwrapError, suggestion
from unwrap_stan.spec.links import Kind


@dataclass(frozen=True)
class Family:
    """`name` is also that of its likelihood's template, and of its NumPy twin in `forward`."""

    name: str
    parameters: Mapping[str, Kind]


FAMILIES = {
    family.name: family
    for family in (
        Family("von_mises", {"mu": Kind.DIRECTION, "kappa": Kind.CONCENTRATION}),
        Family("uniform", {}),
    )
}


def family_named(name: str) -> Family:
    if not isinstance(name, str) or name not in FAMILIES:
        raise UnwrapError(f'There is no family "{name}". {suggestion(name, FAMILIES)}')
    return FAMILIES[name]
