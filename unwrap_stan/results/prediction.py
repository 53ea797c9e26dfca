"""Parameters and simulated headings, draw by draw, for the fitted table or a new one."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from unwrap_stan.circular import Array
from unwrap_stan.design.cells import Cells, find_cells
from unwrap_stan.design.coefficients import Measure
from unwrap_stan.design.design import Design, Matrices
from unwrap_stan.design.groups import learn_grouping
from unwrap_stan.design.table import as_frame, column_name, read_like
from unwrap_stan.errors import DataError, UnwrapError, listing, suggestion
from unwrap_stan.forward.blocks import blocks, take_draws
from unwrap_stan.forward.families import density_of
from unwrap_stan.forward.parameters import draw_effects, parameter_values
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
        the rows that were fitted.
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
        `row` is the position in the table, and the predictors are coordinates along it. After
        an edit to the likelihood there are only the headings, from the program's `y_rep`.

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
        rows, numbers = design.table.rows[list(design.cells.rows)], row_numbers(design)
    else:
        rows = _read_new(design, as_frame(new), groups)
        numbers = np.arange(len(rows))
    parameters = list(design.predictors) if fitted.record.has_models_likelihood else []
    check_room(whole, len(rows) * (len(parameters) + 1), thin, "predict")
    variables = simulate_rows(fitted, rows, groups, parameters, seed, fitted.units(units))
    predicted = by_draw(fitted, variables, "row").assign_coords(row=numbers)
    free = (name for name in rows if name not in predicted.variables)
    return predicted.assign_coords({name: ("row", np.asarray(rows[name])) for name in free})


def simulate_rows(
    fitted: Fitted,
    rows: pd.DataFrame,
    groups: str,
    parameters: list[str],
    seed: int | None,
    units: Units,
) -> dict[str, Array]:
    """These parameters and the headings, each as draws by rows, ready to report."""
    design, response = fitted.design, response_variable(fitted.design)
    if response in parameters:
        response += "_"
    if not isinstance(seed, Integral | None) or (seed is not None and seed < 0):
        raise UnwrapError(f"seed is a whole number from 0 up, not {seed!r}.")

    def reported(directions: Array) -> Array:
        return in_units(directions, Measure.DIRECTION, units, design)

    if not fitted.record.has_models_likelihood:
        return {response: reported(fitted.draws["y_rep"])}
    rng, density = np.random.default_rng(seed), density_of(design.spec.family)
    cells, matrices = _encode(design, rows, groups)
    shape = count_samples(fitted), len(rows)
    variables = {name: np.empty(shape) for name in (*parameters, response)}
    for part, by_cell in _parameter_blocks(fitted, matrices, groups, len(rows), rng):
        by_row = {name: values[:, cells.of_row] for name, values in by_cell.items()}
        headings = variables[response][part]
        headings[:] = reported(density.random(by_row, headings.shape, rng))
        for name in parameters:
            is_direction = design.predictors[name].link.kind is Kind.DIRECTION
            variables[name][part] = reported(by_row[name]) if is_direction else by_row[name]
    return variables


def count_samples(fitted: Fitted) -> int:
    return fitted.posterior.sizes["chain"] * fitted.posterior.sizes["draw"]


def by_draw(fitted: Fitted, variables: dict[str, Array], dimension: str) -> xr.Dataset:
    """Arrays of draws by rows, with the chains taken apart again."""
    coords = {name: fitted.posterior[name].to_numpy() for name in ("chain", "draw")}
    shape = (*map(len, coords.values()), -1)
    return xr.Dataset(
        {name: ((*coords, dimension), x.reshape(shape)) for name, x in variables.items()}, coords
    )


def _read_new(design: Design, frame: pd.DataFrame, groups: str) -> pd.DataFrame:
    """The predictors, and those group columns that bear on the result."""
    if not len(frame):
        raise DataError("The new table has no rows.")
    factors = [factor for coding in design.codings for factor in coding.factors]
    factors += [offset for predictor in design.predictors.values() for offset in predictor.offsets]
    names = [name for factor in factors for name, _ in factor.expression.uses]
    for column in (column for grouping in design.groupings for column in grouping.columns):
        is_given = column_name(frame, column) in frame
        if groups == "fitted" and not is_given:
            raise DataError(
                f'The new table has no column "{column}". Add it, or give groups="typical" or '
                'groups="new".'
            )
        if groups != "typical" and is_given:
            names.append(column)
    return read_like(design.table.rows, frame, dict.fromkeys(names))


def _encode(design: Design, rows: pd.DataFrame, groups: str) -> tuple[Cells, Matrices]:
    """The rows' cells, and their matrices. New levels are numbered from zero."""
    unnamed = [g for g in design.groupings if not set(g.columns) <= set(rows)]
    if groups == "new" and unnamed:
        cells = Cells(rows, np.arange(len(rows)))
    else:
        cells = find_cells(rows, list(rows))
    matrices = design.encode(cells.rows)
    level = dict(matrices.level)
    for grouping in design.groupings:
        name, columns = grouping.name, grouping.columns
        if groups == "new":
            is_named = set(columns) <= set(rows)
            level[name] = find_cells(cells.rows, columns).of_row if is_named else cells.of_row
        elif groups == "fitted" and (level[name] < 0).any():
            unseen = learn_grouping(name, columns, cells.rows[level[name] < 0]).labels
            raise DataError(
                f"The fit has no {grouping.label} {listing(unseen)}. For levels that were not "
                'fitted, give groups="new" or groups="typical".'
            )
    return cells, Matrices(matrices.X, matrices.offset, matrices.Z, level)


def _parameter_blocks(
    fitted: Fitted, matrices: Matrices, groups: str, rows: int, rng: np.random.Generator
) -> Iterator[tuple[slice, dict[str, Array]]]:
    """Some draws at a time, with the parameters by cell."""
    design = fitted.design
    for part in blocks(count_samples(fitted), rows):
        draws = take_draws(fitted.draws, part)
        for effects in design.effects:
            if groups == "typical":
                del draws[f"r_{effects.name}"]
            elif groups == "new":
                levels = matrices.level[effects.grouping.name].max() + 1
                draws[f"r_{effects.name}"] = draw_effects(effects.name, draws, levels, rng)
        yield part, parameter_values(design, matrices, draws)
