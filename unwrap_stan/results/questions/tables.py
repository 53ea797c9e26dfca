"""Quantities laid out as tidy tables, of summaries or of draws."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from unwrap_stan.angles import Array, check_probability
from unwrap_stan.errors import UnwrapError
from unwrap_stan.notation import Angle
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.results.intervals import in_units, intervals, shortest_turn, unit_name
from unwrap_stan.results.memory import check_room, thinned
from unwrap_stan.results.questions.quantities import Quantity
from unwrap_stan.spec.units import Units
from unwrap_stan.table.arguments import read_direction
from unwrap_stan.threads import in_threads

# A line of a table of draws holds its labels too, and is copied once on the way.
_NUMBERS_PER_LINE = 16


@dataclass(frozen=True)
class Report:
    """How the user asked to be answered. `toward` is in radians, and `whole` is not thinned."""

    whole: Fitted
    thin: int
    units: Units
    prob: float
    draws: bool
    toward: float | None

    @classmethod
    def of(
        cls,
        fitted: Fitted,
        thin: int,
        units: str | float | None,
        prob: float,
        draws: bool,
        toward: Angle | None,
    ) -> Report:
        check_probability(prob)
        if not isinstance(draws, bool | np.bool_):
            raise UnwrapError(f"draws is True or False, not {draws!r}. For fewer, give thin=.")
        reported = fitted.units(units)
        radians = None if toward is None else read_direction("toward", toward, reported)
        return cls(fitted, thin, reported, prob, draws, radians)

    @property
    def fitted(self) -> Fitted:
        return thinned(self.whole, self.thin)

    def table(
        self,
        labels: pd.DataFrame,
        parts: Iterable[Mapping[str, Quantity]],
        notes: Sequence[str],
        *,
        are_differences: bool = False,
    ) -> pd.DataFrame:
        """`parts` cover the lines of `labels` in order, some at a time.

        Differences that the model fixes at zero are no findings, so they are left out.
        """

        def lay_out(part: Mapping[str, Quantity]) -> tuple[pd.DataFrame, Array]:
            if self.draws:
                numbers = len(labels) * len(part) * _NUMBERS_PER_LINE
                check_room(self.whole, numbers, self.thin, "draws=True")
            body = self._draws(part) if self.draws else self._summary(part, are_differences)
            return body, np.column_stack([q.draws.any(axis=0) for q in part.values()])

        bodies, varies = zip(*in_threads(lay_out, parts), strict=True)
        if self.toward is not None:
            notes = [*notes, f"toward {self.toward / self.units.radians:g} {self.units.name}"]
        table = labelled(labels, pd.concat(bodies), notes)
        if not are_differences:
            return table
        kept = np.concatenate(varies).ravel()
        return table[kept.repeat(len(table) // len(kept))].reset_index(drop=True)

    def _summary(self, part: Mapping[str, Quantity], are_differences: bool) -> pd.DataFrame:
        design, found = self.whole.design, []
        for name, quantity in part.items():
            # Sorting is quickest where each line's draws lie together.
            values, measure = np.asfortranarray(quantity.draws), quantity.measure
            mean, lower, upper, is_wide = intervals(values, measure, self.prob, self.units, design)
            columns = {
                "quantity": np.full(len(mean), name),
                "mean": mean,
                "lower": lower,
                "upper": upper,
            }
            if are_differences:
                signed = shortest_turn(values, design) if measure.is_circular else values
                columns["p_positive"] = np.count_nonzero(signed > 0, axis=0) / len(signed)
            unit = np.full(len(mean), unit_name(measure, self.units))
            found.append(columns | {"unit": unit, "undetermined": is_wide | quantity.undetermined})
        return pd.DataFrame({n: np.column_stack([x[n] for x in found]).ravel() for n in found[0]})

    def _draws(self, part: Mapping[str, Quantity]) -> pd.DataFrame:
        design, posterior = self.whole.design, self.fitted.posterior
        values: list[Array] = [
            in_units(q.draws, q.measure, self.units, design).T for q in part.values()
        ]
        axes = {"line": range(_width(part)), "quantity": list(part)}
        axes |= {name: list(posterior[name].to_numpy()) for name in ("chain", "draw")}
        body = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        unit = {name: unit_name(quantity.measure, self.units) for name, quantity in part.items()}
        return body.drop(columns="line").assign(
            value=np.stack(values, axis=1).ravel(), unit=body["quantity"].map(unit)
        )


def labelled(labels: pd.DataFrame, body: pd.DataFrame, notes: Sequence[str]) -> pd.DataFrame:
    """The body, which has an equal run of lines for each line of the labels, beside them."""
    body = body.reset_index(drop=True).assign(note="; ".join(notes))
    repeated = labels.iloc[np.arange(len(labels)).repeat(len(body) // len(labels))]
    return pd.concat([apart_from(body, repeated).reset_index(drop=True), body], axis=1)


def apart_from(taken: Iterable[str], labels: pd.DataFrame) -> pd.DataFrame:
    """A predictor that is called "unit", say, becomes "unit_"."""
    return labels.rename(columns={name: f"{name}_" for name in taken})


def _width(part: Mapping[str, Quantity]) -> int:
    return next(iter(part.values())).draws.shape[1]
