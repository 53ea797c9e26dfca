"""Evaluates a compiled program's log density."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unwrap_stan.backend.compilation import Executable
from unwrap_stan.backend.console import stan_failure
from unwrap_stan.backend.draws import read_run
from unwrap_stan.backend.processes import Job, JobFailed, run_jobs
from unwrap_stan.backend.stan_json import write_json
from unwrap_stan.backend.stanc import declarations
from unwrap_stan.backend.storage import scratch_folder


def log_prob(
    executable: Executable, data: Mapping[str, Any], points: Sequence[Mapping[str, Any]]
) -> np.ndarray:
    """The log density at each point, with the Jacobian, from one process.

    As in sampling, ``~`` statements drop their constant terms.

    Parameters
    ----------
    executable
        The compiled program.
    data
        Values for its data block.
    points
        Values of the parameters on their constrained scales, shaped as in `Run.variables`. Other
        names are ignored, and parameters of size zero may be left out.

    Raises
    ------
    StanError
        If Stan rejects the data or a point, or the program has no parameters.
    """
    if not points:
        return np.empty(0)
    parameters = declarations(executable.source).parameters
    rows = [_columns(point, parameters) for point in points]
    with scratch_folder() as folder:
        write_json(folder / "data.json", data)
        # Only in the form of a sampler's output does CmdStan take several constrained points.
        lines = [
            ["lp__", *rows[0]],
            *(["0", *(repr(row[name]) for name in rows[0])] for row in rows),
        ]
        (folder / "points.csv").write_text("".join(",".join(line) + "\n" for line in lines))
        command = [
            *(str(executable.path), "log_prob", "constrained_params=points.csv", "jacobian=1"),
            *("data", "file=data.json", "output", "file=density.csv", "sig_figs=18"),
        ]
        try:
            run_jobs([Job(command)], env=executable.environment(), cwd=folder)
        except JobFailed as failure:
            task = "evaluating the log density"
            raise stan_failure(task, str(failure), executable.source) from None
        output = [folder / "density.csv"]
        run = read_run(output, keep=lambda name: False, draws=len(rows), warmup=0, max_treedepth=0)
    return run.stats["lp"][0]


def _columns(point: Mapping[str, Any], parameters: Mapping[str, int]) -> dict[str, float]:
    """A point's numbers under Stan's column names, in Stan's order: first index fastest."""
    columns = {}
    for name in filter(point.__contains__, parameters):
        values = np.asarray(point[name], dtype=float)
        for backwards in np.ndindex(values.shape[::-1]):
            index = backwards[::-1]
            columns[".".join([name, *(str(i + 1) for i in index)])] = float(values[index])
    return columns
