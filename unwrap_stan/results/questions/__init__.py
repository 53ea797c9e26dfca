"""The questions that a study asks of a fit."""

from unwrap_stan.results.questions.by_condition import conditions

__all__ = ["conditions"]
