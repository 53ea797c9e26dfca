"""What a population of animals does on some rows, with the animals' effects averaged out."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from unwrap_stan.circular import TAU, Array
from unwrap_stan.design.cells import distinct_rows
from unwrap_stan.design.design import Design, Matrices
from unwrap_stan.forward.families import density_of
from unwrap_stan.forward.normal_mean import normal_mean
from unwrap_stan.forward.parameters import (
    Draws,
    anchor,
    apply_link,
    effects_root,
    linear_predictor,
    parameter_values,
)
from unwrap_stan.spec.links import Kind

# What is measured, and of which parameter or of "heading".
Key = tuple[str, str]


def directions_of(design: Design) -> list[str]:
    return [name for name, p in design.predictors.items() if p.link.kind is Kind.DIRECTION]


def folds_of(design: Design) -> float:
    """How many times a direction repeats in one turn: twice, for an axis."""
    return TAU / getattr(design.spec.family, "period", TAU)


@dataclass(frozen=True)
class Population:
    """The groupings, by name, under what becomes of their effects. Any other's are zero.

    `own` are those of the very animal that is asked about. `fitted` are those of the rows'
    levels, and `new` are integrated over their normal distribution.
    """

    design: Design
    own: frozenset[str]
    fitted: frozenset[str]
    new: frozenset[str]

    def varies(self, parameter: str) -> bool:
        """Whether the parameter differs between the animals of this population."""
        effects = self.design.predictors[parameter].effects
        return any(e.grouping.name in self.fitted | self.new for e in effects)

    def keeping(self, groupings: Collection[str], draws: Draws) -> Draws:
        """The draws with no effects but those of these groupings."""
        zero = {f"r_{e.name}" for e in self.design.effects if e.grouping.name not in groupings}
        return {name: values for name, values in draws.items() if name not in zero}

    def predictors(
        self, names: Iterable[str], matrices: Matrices, draws: Draws
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """What `values` needs, as draws by rows, and the SDs among new animals of those parts
        that vary."""
        known = self.keeping(self.own | self.fitted, draws)
        centres, spreads = {}, {}
        for name in names:
            predictor = self.design.predictors[name]
            centres[name] = linear_predictor(predictor, matrices, known)
            unbent = anchor(predictor, matrices, draws)
            centres[f"anchor of {name}"] = np.broadcast_to(unbent, centres[name].shape)
            variances = [
                np.square(matrices.Z[e.name] @ effects_root(e.name, draws)).sum(axis=-1)
                for e in predictor.effects
                if e.grouping.name in self.new
            ]
            if variances:
                spreads[name] = np.sqrt(sum(variances))
        return centres, spreads

    def values(self, predictors: Mapping[str, Array]) -> dict[str, Array]:
        """The parameters whose linear predictors these are."""
        return {
            name: apply_link(predictor.link, predictors[name], predictors[f"anchor of {name}"])
            for name, predictor in self.design.predictors.items()
            if name in predictors
        }


class Expectations:
    """Means over a population's animals, on each of some rows. All can be averaged over rows.

    "vector" is the mean unit vector of a direction or of a heading. "agreement" is that of a
    direction as seen from the typical animal's. "length" is the mean of the animals' own
    resultant lengths, and "typical" is any other parameter at effects of zero.
    """

    def __init__(self, population: Population, matrices: Matrices) -> None:
        self.population, self.design, self.matrices = population, population.design, matrices
        self.directions = directions_of(self.design)
        # A lone direction only turns the distribution, so the costly Bessel functions are
        # needed just once for each combination of the other parameters.
        self.lone = self.directions if len(self.directions) == 1 else []
        self.shaping = [name for name in self.design.predictors if name not in self.lone]
        self.shape_of_row = distinct_rows(self._inputs(self.shaping))
        self.shapes = matrices.take(np.unique(self.shape_of_row, return_index=True)[1])

    def __call__(self, draws: Draws) -> dict[Key, Array]:
        """Each as draws by rows."""
        own = self.population.keeping(self.population.own, draws)
        typical = parameter_values(self.design, self.matrices, own)
        found = {("typical", n): x for n, x in typical.items() if n not in self.directions}
        for name in self.directions:
            found["vector", name] = vector = self._unit_vectors(typical[name])
            if self.population.varies(name):
                found["vector", name] = self._mean_direction(name, draws)
                found["agreement", name] = found["vector", name] * vector.conj()
        moment, length = (x[:, self.shape_of_row] for x in self._mean_moment(draws))
        for name in self.lone:
            moment = moment * found["vector", name]
        return found | {("vector", "heading"): moment, ("length", "heading"): length.real}

    def _mean_direction(self, name: str, draws: Draws) -> Array:
        predictor, folds = self.design.predictors[name], folds_of(self.design)
        centres, spreads = self.population.predictors([name], self.matrices, draws)
        if predictor.link.is_periodic:
            shrinkage = np.exp(-np.square(folds * spreads.get(name, 0.0)) / 2)
            return self._unit_vectors(centres[name]) * shrinkage
        return normal_mean(
            lambda etas: self._unit_vectors(self.population.values(etas)[name]), centres, spreads
        )

    def _mean_moment(self, draws: Draws) -> Array:
        """The mean of a heading's expected unit vector, stacked on the mean of its length."""
        density = density_of(self.design.spec.family)

        def moment_and_length(etas: Mapping[str, Array]) -> Array:
            unturned = self.population.values(etas) | dict.fromkeys(self.lone, np.zeros(()))
            moment = np.atleast_2d(density.moment(unturned))
            return np.stack([moment, np.abs(moment)])

        centres, spreads = self.population.predictors(self.shaping, self.shapes, draws)
        return normal_mean(moment_and_length, centres, spreads)

    def _unit_vectors(self, directions: Array) -> Array:
        return np.exp(1j * folds_of(self.design) * directions)

    def _inputs(self, names: list[str]) -> Array:
        """By row, every number that these parameters depend on."""
        matrices = self.matrices
        rows = max(map(len, matrices.offset.values()), default=1)
        columns = [np.zeros(rows)]
        for name in names:
            columns += [matrices.X[name], matrices.offset[name]]
            for effects in self.design.predictors[name].effects:
                columns += [matrices.Z[effects.name], matrices.level[effects.grouping.name]]
        return np.column_stack(columns)
