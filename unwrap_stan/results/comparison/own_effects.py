"""One fold's likelihood, as a function of the group effects that no other fold shares.

For an animal these are its own effects, on every parameter, and those of the groups nested in it.
They are laid end to end in one vector, `u`. Shared effects, such as its site's, stay as drawn.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unwrap_stan.circular import Array
from unwrap_stan.design.cells import Cells, distinct_rows
from unwrap_stan.design.design import Design, Matrices
from unwrap_stan.design.groups import Effects, Grouping
from unwrap_stan.forward.families import Observed, density_of
from unwrap_stan.forward.parameters import Draws, anchor, apply_link, count_draws, linear_predictor
from unwrap_stan.forward.pointwise import take_observed


@dataclass(frozen=True)
class Term:
    """The levels of one group term that a fold has to itself, and where they are in `u`.

    `places` is levels by effects.
    """

    parameter: str
    effects: Effects
    levels: Array
    places: Array


@dataclass(frozen=True)
class Fold:
    """`matrices` and `observed` are those of its cells."""

    design: Design
    matrices: Matrices
    observed: Observed
    terms: tuple[Term, ...]

    @property
    def size(self) -> int:
        return sum(term.places.size for term in self.terms)

    @cached_property
    def is_angle(self) -> Array:
        flags = np.zeros(self.size, bool)
        for term in self.terms:
            flags[term.places[:, : term.effects.angles]] = True
        return flags

    @cached_property
    def Z(self) -> dict[str, Array]:
        """For each parameter that `u` moves, the matrix that takes it to the linear predictor."""
        cells = len(self.observed.n)
        Z = {term.parameter: np.zeros((self.size, cells)) for term in self.terms}
        for term in self.terms:
            is_level = term.levels[:, None] == self.matrices.level[term.effects.grouping.name]
            Z[term.parameter][term.places] = (
                is_level[:, None] * self.matrices.Z[term.effects.name].T
            )
        return Z

    @cached_property
    def inverse_Z(self) -> dict[str, Array]:
        return {name: np.linalg.pinv(Z) for name, Z in self.Z.items()}

    def at(self, draws: Draws) -> "Given":
        u = np.empty((count_draws(draws), self.size))
        for term in self.terms:
            u[:, term.places] = draws[f"r_{term.effects.name}"][:, term.levels]
        predictors = self.design.predictors
        shared = {name: linear_predictor(p, self.matrices, draws) for name, p in predictors.items()}
        for name, Z in self.Z.items():
            shared[name] -= u @ Z
        anchors = {name: anchor(p, self.matrices, draws) for name, p in predictors.items()}
        return Given(self, u, shared, anchors)


@dataclass(frozen=True)
class Given:
    """A fold under some draws: their `u`, and the `shared` rest of each linear predictor."""

    fold: Fold
    u: Array
    shared: Mapping[str, Array]
    anchors: Mapping[str, Array | float]

    def predictors(self, u: Array) -> dict[str, Array]:
        """For a `u` that is any number of samples by draws by effects."""
        Z = self.fold.Z
        return {name: x + u @ Z[name] if name in Z else x for name, x in self.shared.items()}

    def values(self, predictors: Mapping[str, Array]) -> dict[str, Array]:
        return {
            name: apply_link(self.fold.design.predictors[name].link, eta, self.anchors[name])
            for name, eta in predictors.items()
        }

    def log_likelihood(self, u: Array) -> Array:
        density, observed = density_of(self.fold.design.spec.family), self.fold.observed
        by_cell = density.log_density(observed, self.values(self.predictors(u)))
        return np.broadcast_to(by_cell.sum(axis=-1), u.shape[:-1])


def split_design(design: Design, of_row: Array, wanted: Array) -> Iterator[Fold]:
    """The wanted folds, in their order. `of_row` numbers each row's fold."""
    # A cell can span folds, as it does when the model knows nothing of the animals.
    piece_of_row = distinct_rows(np.column_stack([of_row, design.cells.of_row]))
    first = np.unique(piece_of_row, return_index=True)[1]
    cell_of_piece, fold_of_piece = design.cells.of_row[first], of_row[first]
    pieces = Cells(design.cells.rows.iloc[cell_of_piece], piece_of_row)
    observed = Observed.by_cell(replace(design, cells=pieces))
    pieces_in_level = {
        name: np.bincount(level[cell_of_piece]) for name, level in design.matrices.level.items()
    }

    def own_levels(grouping: Grouping, matrices: Matrices) -> Array:
        levels, counts = np.unique(matrices.level[grouping.name], return_counts=True)
        return levels[counts == pieces_in_level[grouping.name][levels]]

    for number in wanted:
        index = np.arange(*np.searchsorted(fold_of_piece, [number, number + 1]))
        matrices, terms, start = design.matrices.take(cell_of_piece[index]), [], 0
        for name, predictor in design.predictors.items():
            for effects in predictor.effects:
                if len(levels := own_levels(effects.grouping, matrices)):
                    places = np.arange(len(levels) * len(effects.coding)).reshape(len(levels), -1)
                    terms.append(Term(name, effects, levels, start + places))
                    start += places.size
        yield Fold(design, matrices, take_observed(observed, index), tuple(terms))
