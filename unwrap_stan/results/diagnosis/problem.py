"""One finding of `diagnose`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """`name` is for programs. `message` says what it means for the result, and what to do."""

    name: str
    message: str

    def __str__(self) -> str:
        return self.message
