"""The log density of single headings under every draw, with each cell's work done once."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unwrap_stan.circular import Array
from unwrap_stan.design.design import Design
from unwrap_stan.forward.blocks import blocks
from unwrap_stan.forward.families import Observed, density_of
from unwrap_stan.forward.parameters import Draws, count_draws, parameter_values


def log_densities(design: Design, draws: Draws, rows: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of positions in `rows`, each with its log densities per radian as rows by draws."""
    density, count = density_of(design.spec.family), count_draws(draws)
    cells, headings = design.cells.of_row[rows], Observed.singly(design)
    for alike in _by_cell(cells):
        for lines in blocks(len(alike), count * alike.shape[1]):
            by_cell = parameter_values(design, design.matrices.take(cells[alike[lines, 0]]), draws)
            values = {name: np.ascontiguousarray(x.T)[:, None] for name, x in by_cell.items()}
            for columns in blocks(alike.shape[1], count):
                block = alike[lines, columns]
                observed = take_observed(headings, rows[block][..., None])
                log_density = density.log_density(observed, values)
                yield (
                    block.ravel(),
                    np.broadcast_to(log_density, (*block.shape, count)).reshape(-1, count),
                )


def untallied(design: Design) -> Design:
    """The design with one heading on each row, whatever its count."""
    return replace(design, spec=replace(design.spec, counts=None))


def take_observed(observed: Observed, index: Array) -> Observed:
    return replace(observed, n=observed.n[index], resultant=observed.resultant[index])


def _by_cell(cells: Array) -> Iterator[Array]:
    """Positions in matrices with a line for each cell, so one matrix for each size of cell."""
    order, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        yield order[starts[sizes == size, None] + np.arange(size)]
