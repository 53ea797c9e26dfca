"""Parameters and simulated headings, draw by draw, for the fitted table or a new one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from unwrap_stan.circular import Array, wrap
from unwrap_stan.design.angles import as_angles
from unwrap_stan.design.cells import Cells, find_cells
from unwrap_stan.design.coefficients import Measure
from unwrap_stan.design.columns import found, where_present, without_blanks
from unwrap_stan.design.design import Design, Matrices
from unwrap_stan.design.groups import Grouping, learn_grouping
from unwrap_stan.design.table import as_frame, column_name, find_column, read_like
from unwrap_stan.design.times import as_times
from unwrap_stan.design.tracks import PREVIOUS, previous_rows
from unwrap_stan.errors import DataError, UnwrapError, listing, suggestion
from unwrap_stan.forward.blocks import blocks, take_draws
from unwrap_stan.forward.families import Values, density_of
from unwrap_stan.forward.mixture import COMPONENT, Mixture, choose
from unwrap_stan.forward.parameters import Draws, draw_effects, parameter_values
from unwrap_stan.forward.pointwise import Levels
from unwrap_stan.forward.walks import walk
from unwrap_stan.results.fitted import Fitted
from unwrap_stan.results.gate import read_modelled
from unwrap_stan.results.inference_data import Fit
from unwrap_stan.results.intervals import in_units
from unwrap_stan.results.memory import check_room, thinned
from unwrap_stan.results.storage import response_variable, row_numbers
from unwrap_stan.spec.links import Kind
from unwrap_stan.spec.units import Units

GROUPS = ("fitted", "typical", "new")


def predict(
    fit: Fit,
    new: Any = None,
    groups: str = "fitted",
    *,
    thin: int = 1,
    seed: int | None = 0,
    units: str | float | None = None,
) -> xr.Dataset:
    """Draw each parameter of the family, and a heading, for every row.

    Parameters
    ----------
    fit
        The result of `Model.fit`.
    new
        A table of predictors, which gets the fitted levels, scaling and knots. Left out, it is
        the rows that were fitted. Tracks are simulated whole if it has their track and time
        columns, and otherwise each row is a heading from the long run.
    groups
        "fitted" for the animals that were fitted, "typical" for effects at zero, or "new" for
        animals not yet seen. Rows that name the same new animal share its effects, and with no
        such column each row is another animal.
    thin
        Use every `thin`-th draw of each chain.
    seed
        Seeds the simulation. None gives other headings each time.
    units
        The units to report in, if not the model's.

    Returns
    -------
    xarray.Dataset
        Each parameter, and the headings under the response's name, by `chain`, `draw` and `row`.
        Weights are probabilities. `row` is the position in the table, and the predictors are
        coordinates along it. After an edit to the likelihood there are only the headings, from
        the program's `y_rep`.

    Examples
    --------
    >>> import unwrap_stan as us
    >>> table = {"heading": [10, 350, 20, 5, 100, 80, 95, 85], "cue": [0, 0, 0, 0, 1, 1, 1, 1]}
    >>> model = us.Model("heading ~ cue", "kappa ~ cue", data=table, units="degrees")
    >>> predicted = us.predict(model.fit(seed=1, progress=False), {"cue": [1]})
    >>> print(us.circular.mean(predicted["mu"], units="degrees").round(-1))
    90.0
    """
    if not isinstance(groups, str) or groups not in GROUPS:
        raise UnwrapError(f'There is no groups="{groups}". {suggestion(groups, GROUPS)}')
    if new is None and groups == "fitted":
        whole = read_modelled(fit, "predict", instead="y_rep")
    else:
        whole = read_modelled(fit, "predict, for other rows or groups than the fitted ones,")
    fitted, design = thinned(whole, thin), whole.design
    if new is None:
        rows, numbers = design.table.rows, row_numbers(design)
    else:
        rows = _read_new(design, as_frame(new), groups)
        numbers = np.arange(len(rows))
    parameters = _reported_names(design) if fitted.record.has_models_likelihood else []
    check_room(whole, len(rows) * (len(parameters) + 1), thin, "predict")
    variables = simulate_rows(fitted, rows, groups, parameters, seed, fitted.units(units))
    predicted = by_draw(fitted, variables, "row").assign_coords(row=numbers)
    shown = {*design.cells.rows, design.spec.track, design.spec.time} - {*predicted.variables}
    free = (name for name in rows if name in shown)
    return predicted.assign_coords({name: ("row", np.asarray(rows[name])) for name in free})


def simulate_rows(
    fitted: Fitted,
    rows: pd.DataFrame,
    groups: str,
    parameters: list[str],
    seed: int | None,
    units: Units,
) -> dict[str, Array]:
    """These parameters and the headings, each as draws by rows, ready to report.

    For the fitted rows, give `design.table.rows` with all of its columns: tracks are walked only
    if the rows say which follows which. Those of fitted animals start from the observed headings.
    """
    design, response = fitted.design, response_variable(fitted.design)
    if response in parameters:
        response += "_"
    if not isinstance(seed, Integral | None) or (seed is not None and seed < 0):
        raise UnwrapError(f"seed is a whole number from 0 up, not {seed!r}.")
    if not fitted.record.has_models_likelihood:
        return {response: headings_in_units(fitted.draws["y_rep"], units, design)}
    simulator, report = _Simulator(fitted, rows, groups, seed), _heading_range(design, units)
    variables = {n: np.empty((fitted.sample_count, len(rows))) for n in (*parameters, response)}
    for part in blocks(fitted.sample_count, simulator.size):
        draws = take_draws(fitted.draws, part)
        values = simulator.values(draws)
        variables[response][part] = report(simulator.headings(values, draws, part))
        values |= simulator.density.shares(values) if parameters else {}
        for name in parameters:
            if design.spec.family.parameters.get(name) is Kind.DIRECTION:
                values[name] = in_units(values[name], Measure.DIRECTION, units, design)
            variables[name][part] = values[name][:, simulator.cells.of_row]
    return variables


def headings_in_units(radians: Array, units: Units, design: Design) -> Array:
    """On the range of the observed headings."""
    return _heading_range(design, units)(radians)


def by_draw(fitted: Fitted, variables: dict[str, Array], dimension: str) -> xr.Dataset:
    """Arrays of draws by rows, with the chains taken apart again."""
    coords = {name: fitted.posterior[name].to_numpy() for name in ("chain", "draw")}
    shape = (*map(len, coords.values()), -1)
    return xr.Dataset(
        {name: ((*coords, dimension), x.reshape(shape)) for name, x in variables.items()}, coords
    )


class _Simulator:
    """Parameters and headings for some rows, under a block of draws at a time."""

    def __init__(self, fitted: Fitted, rows: pd.DataFrame, groups: str, seed: int | None) -> None:
        self.design = design = fitted.design
        self.rows, self.groups, self.rng = rows, groups, np.random.default_rng(seed)
        self.density = density_of(design.spec.family)
        self.cells, self.matrices = _encode(design, rows, groups)
        self.levels = None
        if design.bond and design.spec.family.by is not None:
            is_fitted = groups == "fitted"
            self.animal = (
                _fitted_levels(design.bond, rows) if is_fitted else _individuals(design, rows)
            )
            if is_fitted and fitted.is_given_headings:
                self.levels = Levels(design)

    @property
    def size(self) -> int:
        """Of the work for one draw. A walk loops over its steps, so it takes many draws at once."""
        if PREVIOUS in self.rows:
            return max(len(self.cells) // 8, len(self.rows) // 40)
        return max(len(self.rows), self.levels.count if self.levels else 0)

    def values(self, draws: Draws) -> dict[str, Array]:
        """By cell."""
        draws = dict(draws)
        for effects in self.design.effects:
            if self.groups == "typical":
                del draws[f"r_{effects.name}"]
            elif self.groups == "new":
                levels = self.matrices.level[effects.grouping.name].max() + 1
                draws[f"r_{effects.name}"] = draw_effects(effects.name, draws, levels, self.rng)
        return parameter_values(self.design, self.matrices, draws)

    def headings(self, values: Values, draws: Draws, part: slice) -> Array:
        spec, rows = self.design.spec, self.rows
        if PREVIOUS in rows:
            is_observed = self.groups == "fitted" and spec.response.label in rows
            first = spec.units.to_radians(rows[spec.response.label]) if is_observed else None
            return walk(values, rows[PREVIOUS].to_numpy(), first, self.rng, self.cells.of_row)
        by_row = {name: x[:, self.cells.of_row] for name, x in values.items()}
        if spec.family.by is not None:
            by_row[COMPONENT] = self._components(by_row, draws)
        return self.density.random(by_row, (part.stop - part.start, len(rows)), self.rng)

    def _components(self, by_row: Values, draws: Draws) -> Array:
        """One for each animal. A fitted animal's own headings bear on which it is."""
        family = self.design.spec.family
        present, first, animal = np.unique(self.animal, return_index=True, return_inverse=True)
        if self.levels:
            log_shares = self.levels.log_membership(draws, slice(0, self.levels.count))[
                ..., present
            ]
        else:
            log_weights = Mixture(family).log_weights(by_row)
            log_shares = log_weights[..., first]
            if not np.allclose(log_shares[:, :1, animal], log_weights[:, :1]):
                raise DataError(
                    f"Each {family.by} keeps one component, so the predictors of the weights "
                    f"cannot change within one. Give those rows different names in {family.by}."
                )
        return choose(np.exp(log_shares), log_shares.shape[1:], self.rng)[:, animal]


def _reported_names(design: Design) -> list[str]:
    """The family's parameters, with probabilities in place of those held as log odds."""
    family = design.spec.family
    shares = [c.share for c in family.components if c.share]
    return [name for name, kind in family.parameters.items() if kind is not Kind.WEIGHT] + shares


def _heading_range(design: Design, units: Units) -> Callable[[Array], Array]:
    """From radians to units. Axes are folded only if the observed ones lie within a half turn."""
    period = design.spec.family.period
    if design.spec.family.folds > 1 and design.has_response:
        least, most = design.headings.min(), design.headings.max()
        # The usual ranges come first. The margin allows for a half turn that was rounded.
        for start in (0, -period / 2, -period, period, period / 2, (least + most - period) / 2):
            if start - 2e-3 <= least and most <= start + period + 2e-3:
                return lambda x: units.from_radians(
                    start + wrap(x - start, units=period, positive=True)
                )
    return partial(units.wrapped, positive=design.reports_positive)


def _read_new(design: Design, frame: pd.DataFrame, groups: str) -> pd.DataFrame:
    """The predictors and lures, and those columns of labels that bear on the result."""
    if not len(frame):
        raise DataError("The new table has no rows.")
    spec = design.spec

    def is_given(column: str | None) -> bool:
        return column is None or column_name(frame, column) in frame

    names = [name for factor in design.factors for name, _ in factor.expression.uses]
    labels = [column for grouping in design.groupings for column in grouping.columns]
    by = [] if spec.family.by is None else [spec.family.by]
    for column in labels + by:
        if groups == "fitted" and not is_given(column):
            raise DataError(
                f'The new table has no column "{column}". Add it, or give groups="typical" or '
                'groups="new".'
            )
    has_tracks = spec.track is not None and is_given(spec.track) and is_given(spec.time)
    names += filter(is_given, labels * (groups != "typical") + by)
    names += spec.labels * has_tracks
    optional = [lure for lure in spec.lures if lure not in names]
    names += optional
    rows = read_like(design.table.rows, frame, dict.fromkeys(names), may_be_missing=optional)
    for lure in spec.lures:
        where_present(rows[lure], partial(as_angles, spec))
    return _with_previous(design, rows, frame) if has_tracks else rows


def _with_previous(design: Design, rows: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """New rows, with the row that each follows if any track has two."""
    track, time = rows[design.spec.track], None
    if (name := design.spec.time) is not None:
        time = where_present(without_blanks(find_column(frame, name)), as_times)
        if time.isna().any():
            raise DataError(
                f'Column "{name}" of the new table has {found(time, time.isna())}. '
                "Fill or drop these rows."
            )
        rows[name] = time.array
    if track.duplicated().any():
        rows[PREVIOUS] = previous_rows(track, time, np.ones(len(rows), bool))
    return rows


def _encode(design: Design, rows: pd.DataFrame, groups: str) -> tuple[Cells, Matrices]:
    """The rows' cells, and their matrices. New levels are numbered from zero."""
    columns = [name for name in rows if name in design.cells.rows]
    unnamed = [g for g in design.groupings if not set(g.columns) <= set(rows)]
    if groups == "new" and unnamed:
        cells = Cells(rows, np.arange(len(rows)))
    else:
        cells = find_cells(rows, columns)
    matrices = design.encode(cells.rows)
    level = dict(matrices.level)
    for grouping in design.groupings:
        if groups == "fitted":
            level[grouping.name] = _fitted_levels(grouping, cells.rows)
        elif groups == "new" and set(grouping.columns) <= set(rows):
            level[grouping.name] = find_cells(cells.rows, grouping.columns).of_row
        elif groups == "new":
            level[grouping.name] = _individuals(design, rows)
    return cells, replace(matrices, level=level)


def _individuals(design: Design, rows: pd.DataFrame) -> Array:
    """Each row is another one, unless the rows name their track or the animal that is mixed by."""
    if design.bond and set(design.bond.columns) <= set(rows):
        return find_cells(rows, design.bond.columns).of_row
    return np.arange(len(rows))


def _fitted_levels(grouping: Grouping, rows: pd.DataFrame) -> Array:
    level = grouping.index(rows)
    if (level < 0).any():
        unseen = learn_grouping(grouping.name, grouping.columns, rows[level < 0]).labels
        raise DataError(
            f"The fit has no {grouping.label} {listing(unseen)}. For levels that were not "
            'fitted, give groups="new" or groups="typical".'
        )
    return level
