"""Runs the chains.

CmdStanPy writes each chain's command, and this module runs it. CmdStanPy's own runner changes the
environment, and gives no way to stop a chain when Python alone is interrupted.
"""

import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from unwrap_stan.backend.compilation import Executable
from unwrap_stan.backend.console import lost_quantities, stan_failure
from unwrap_stan.backend.draws import Run, read_run
from unwrap_stan.backend.options import Settings, check_settings
from unwrap_stan.backend.processes import Job, JobFailed, run_jobs
from unwrap_stan.backend.progress import progress_bar
from unwrap_stan.backend.stan_json import write_json
from unwrap_stan.backend.storage import explaining_disk_errors, scratch_folder
from unwrap_stan.errors import StanError, UnwrapError, warn

_ITERATION = re.compile(r"Iteration: +(\d+) /")


def sample(
    executable: Executable,
    data: Mapping[str, Any],
    inits: Sequence[Mapping[str, Any]] | None,
    *,
    seed: int,
    chains: int,
    draws: int,
    warmup: int,
    progress: bool,
    keep: Callable[[str], bool] = lambda name: True,
    **options: Any,
) -> Run:
    """Draw from a program's posterior.

    Parameters
    ----------
    executable
        The compiled program.
    data
        Values for its data block.
    inits
        Starting values for each chain, or None for Stan's random ones.
    seed
        The same seed gives the same draws.
    chains, draws, warmup
        How many chains, and how many iterations of each kind in each.
    progress
        Whether to show a progress bar.
    keep
        Says from its name whether to read a variable.
    **options
        Arguments of CmdStanPy's ``sample``, such as ``adapt_delta``. None stands for the default.
        Each run with an ``output_dir`` leaves its files in a new folder there.

    Raises
    ------
    StanError
        If Stan rejects the data or a chain fails.
    UnwrapError
        If an option is unknown or out of range.
    """
    settings = check_settings(seed=seed, chains=chains, draws=draws, warmup=warmup, **options)
    if inits is not None and len(inits) != chains:
        raise UnwrapError(f"There are {len(inits)} sets of starting values for {chains} chains.")
    with _run_folder(options.get("output_dir")) as folder:
        write_json(folder / "data.json", data)
        init_files = [folder / f"inits-{chain + 1}.json" for chain in range(len(inits or ()))]
        for file, values in zip(init_files, inits or (), strict=True):
            write_json(file, values)
        outputs = [folder / f"chain-{chain + 1}.csv" for chain in range(chains)]
        commands = settings.commands(executable.path, folder / "data.json", init_files, outputs)
        _run_chains(executable, commands, settings, folder, progress)
        return read_run(
            outputs,
            keep=keep,
            draws=settings.saved_draws,
            warmup=settings.saved_warmup,
            max_treedepth=settings.max_treedepth,
        )


@contextmanager
def _run_folder(output_dir: str | os.PathLike[str] | None) -> Iterator[Path]:
    if output_dir is None:
        with scratch_folder() as folder:
            yield folder
        return
    parent = Path(output_dir).expanduser().absolute()
    with explaining_disk_errors(parent, "Pass another output_dir."):
        parent.mkdir(parents=True, exist_ok=True)
        yield Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))


def _run_chains(
    executable: Executable,
    commands: list[list[str]],
    settings: Settings,
    folder: Path,
    progress: bool,
) -> None:
    options = settings.options
    echo = options.get("show_console", False)
    total = settings.chains * (settings.warmup_iterations + settings.draws)
    at_once = min(settings.chains, options.get("parallel_chains", _cores()))
    reached, counting = [0] * settings.chains, threading.Lock()

    with progress_bar("Sampling", shown=progress and not echo, total=total) as bar:

        def on_line(chain: int, line: str) -> None:
            with counting:
                if echo:
                    print(f"Chain {chain + 1}: {executable.source.locate(line)}", end="")
                if iteration := _ITERATION.match(line):
                    bar.update(int(iteration[1]) - reached[chain])
                    reached[chain] = int(iteration[1])

        try:
            outcomes = run_jobs(
                [Job(command, partial(on_line, chain)) for chain, command in enumerate(commands)],
                env=executable.environment(max(1, _cores() // at_once)),
                cwd=folder,
                at_once=at_once,
                timeout=options.get("timeout"),
            )
        except JobFailed as failure:
            raise stan_failure("sampling", str(failure), executable.source) from None
        except TimeoutError:
            raise StanError(
                f"Sampling passed its timeout of {options['timeout']} s, and was stopped. "
                "Allow more time, or ask for fewer draws."
            ) from None

    if errors := [error for outcome in outcomes for error in lost_quantities(outcome.output)]:
        warn(
            f"The generated quantities failed in {len(errors)} of the draws, and are NaN there. "
            f"The first error was:\n    {executable.source.locate(errors[0])}"
        )


def _cores() -> int:
    # A cluster's job may be allowed fewer cores than the computer has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
