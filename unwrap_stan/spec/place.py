"""A place in a formula, so that an error can point at it."""

import unicodedata
from dataclasses import dataclass

from unwrap_stan.errors import FormulaError


@dataclass(frozen=True)
class Place:
    formula: str
    start: int
    end: int

    def error(self, message: str) -> FormulaError:
        line = "".join(" " if character.isspace() else character for character in self.formula)
        indent, length = _width(line[: self.start]), _width(line[self.start : self.end])
        return FormulaError(f"{message}\n    {line}\n    {' ' * indent}{'^' * max(length, 1)}")

    def narrowed(self, text: str) -> "Place":
        """The last occurrence of `text` here. The last, as a function's name comes first."""
        start = self.formula.rfind(text, self.start, self.end)
        return self if start < 0 else Place(self.formula, start, start + len(text))


def _width(text: str) -> int:
    """The columns that the text takes in a terminal."""
    visible = (character for character in text if not unicodedata.combining(character))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in visible)
