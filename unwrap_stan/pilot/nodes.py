"""placeholder"""
from dataclasses import dataclass
import numpy as np
from unwrap_stan.circular import Array, wrap
from unwrap_stan.design.cells import distinct_rows, sum_by
from unwrap_stan.design.design import Design

@dataclass(frozen=True)
class Steps:
    cell: Array
    cell_before: Array
    headings: Array
    turns: Array
    node_step: Array
    node_previous: Array
    node_n: Array

    @classmethod
    def of(cls, design: Design) -> "Steps":
        rows = np.flatnonzero(design.previous_row >= 0)
        before, cell = design.previous_row[rows], design.cells.of_row
        pairs = np.column_stack([cell[rows], cell[before if "instant" in design.predictors else rows]])
        step = distinct_rows(pairs)
        heading, previous = design.headings[rows], wrap(design.headings[before])
        node = distinct_rows(np.column_stack([step, previous]))
        one = np.unique(node, return_index=True)[1]
        return cls(
            *pairs[np.unique(step, return_index=True)[1]].T,
            sum_by(step, np.exp(1j * heading)),
            sum_by(step, np.exp(1j * (heading - previous))),
            step[one],
            previous[one],
            np.bincount(node).astype(float),
        )
