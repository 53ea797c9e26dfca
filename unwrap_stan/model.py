"""`Model`, which calls the stages in order and holds no logic of its own."""

import os
from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unwrap_stan import engines
from unwrap_stan.codegen.program import write_program
from unwrap_stan.describe import describe
from unwrap_stan.design.build import build_design
from unwrap_stan.design.design import Design
from unwrap_stan.design.implied import with_implied_formulas
from unwrap_stan.design.priors import Priors, priors_table, resolve_priors
from unwrap_stan.errors import UnwrapError, warn, whole_number
from unwrap_stan.fitting.edited import fit_edited, is_unedited
from unwrap_stan.fitting.files import declared_data, write_files
from unwrap_stan.fitting.runs import fit_generated
from unwrap_stan.fitting.settings import Request
from unwrap_stan.likelihood import Likelihood
from unwrap_stan.pilot.half_circle import refuse_half_circle
from unwrap_stan.pilot.pilot import Pilot, prior_pilot, run_pilot
from unwrap_stan.pilot.rounding import with_rounding_if_it_matters
from unwrap_stan.results.diagnosis import find_problems
from unwrap_stan.results.inference_data import Fit
from unwrap_stan.results.saved_fit import to_fit
from unwrap_stan.results.simulation import simulate_table
from unwrap_stan.spec.recording import whole_turn_of
from unwrap_stan.spec.spec import read_spec
from unwrap_stan.table.frame import as_frame, no_such_column
from unwrap_stan.table.sectors import with_sectors
from unwrap_stan.table.table import read_table
from unwrap_stan.threads import one_blas_thread


class Model:
    """A regression model of angles. It is immutable, and building one never compiles.

    Parameters
    ----------
    *formulas
        The first names the response and models the mean direction. Each further one names a
        parameter of the family, as in `"kappa ~ cue"`. A concentration or a weight with no formula
        takes the conditions of the first, and any other parameter gets `~ 1`.
    data
        A pandas DataFrame, or what `pandas.DataFrame` accepts. It is never modified. Rows that
        lack a value that the model uses are dropped, with one warning.
    units
        `"radians"` (the default), `"degrees"`, `"hours"`, `"year"` or the length of one turn.
    family
        `"von_mises"`, `"circular_t"`, `"wrapped_cauchy"`, `"uniform"`, `"axial"`,
        `"von_mises_uniform"`, `"antipodal"`, `"bimodal"`, or what `cues`, `mixture` or `swap`
        returns.
    axial
        Whether the angles are axes, which repeat every half turn. Left out, they are directions,
        unless they fill just half the circle, which is refused. `units=180` means axes in degrees.
    resolution
        The width of the sectors that the headings were rounded to, in the model's units, or 0 to
        take them as exact. Left out, it is found from the headings.
    links
        By parameter. For `mu`, `"circular_modulo"` (the default) or `"arctan"`. For `kappa`,
        `"softplus"` (the default) or `"log"` (the default with a smooth).
    priors
        Stan distributions as text, in the model's units, by variable or by summary row.
    counts
        A column of frequencies, for tallied data.
    track, time
        For headings that depend on the one before: the column that names each track, and the
        one that orders it, if the rows are not in order. They add `persistence` and `instant`.
    collapse
        Whether `fit` sums rows into cells, which is exact, and in a large table takes a checked
        shortcut. Both are much faster.
    parameterization
        `"adaptive"`, or `"non_centred"` for the slower textbook program. Same posterior.

    Examples
    --------
    >>> table = {"heading": [10, 350, 20, 100, 80, 95], "cue": [0, 0, 0, 1, 1, 1]}
    >>> model = Model("heading ~ cue", data=table, units="degrees")
    >>> model.priors.loc["b_mu[cue]", "prior"]
    'circular_uniform'
    """

    def __init__(
        self,
        *formulas: str,
        data: Any,
        units: str | float | None = None,
        family: str | Likelihood = "von_mises",
        axial: bool | None = None,
        resolution: float | None = None,
        links: Mapping[str, str] | None = None,
        priors: Mapping[str, str] | None = None,
        counts: str | None = None,
        track: str | None = None,
        time: str | None = None,
        collapse: bool = True,
        parameterization: str = "adaptive",
    ) -> None:
        if axial is not False and family != "axial" and (whole := whole_turn_of(units)):
            units, axial = whole, True
        spec = read_spec(
            formulas,
            units=units,
            family=family,
            axial=False if axial is None else axial,
            resolution=resolution,
            links=links,
            priors=priors,
            counts=counts,
            track=track,
            time=time,
            collapse=collapse,
            parameterization=parameterization,
        )
        self._frame = as_frame(data).copy()
        table = read_table(spec, self._frame)
        self._exact = build_design(with_implied_formulas(with_sectors(spec, table), table), table)
        self._exact_priors = resolve_priors(self._exact)
        if axial is None:
            refuse_half_circle(self._exact, lambda: self._exact_pilot)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(
                f"A Model cannot be changed. Build a new one to get another {name}."
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return describe(self._design, self._priors)

    @cached_property
    def _exact_pilot(self) -> Pilot:
        return run_pilot(self._exact, self._exact_priors)

    @cached_property
    def _design(self) -> Design:
        """It is `_exact`, which ignores any rounding, unless that would bias kappa."""
        return with_rounding_if_it_matters(self._exact, lambda: self._exact_pilot)

    @cached_property
    def _priors(self) -> Priors:
        stated = self._stated_priors
        return self._pilot.priors if stated.has_windings_to_find else stated

    @cached_property
    def _stated_priors(self) -> Priors:
        return self._exact_priors if self._design is self._exact else resolve_priors(self._design)

    @cached_property
    def _pilot(self) -> Pilot:
        is_exact = self._design is self._exact
        return self._exact_pilot if is_exact else run_pilot(self._design, self._stated_priors)

    @cached_property
    def stan_code(self) -> str:
        """The Stan program that `fit` runs, in one piece. To read or edit it, use `write`."""
        return write_program(self._design, self._priors)

    @property
    def stan_data(self) -> dict[str, Any]:
        """The program's data, with angles in radians."""
        return deepcopy(declared_data(self._design, self._pilot, self.stan_code))

    @property
    def priors(self) -> pd.DataFrame:
        """Every prior in force, in the model's units, and where each came from."""
        return priors_table(self._design, self._priors)

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the model as a short Stan program, to read, edit and publish.

        `name.stan` holds the model, and includes its machinery from the folder `name_parts`. With
        `name.data.json` and `name.inits.json`, bare CmdStan can run it.

        Parameters
        ----------
        path
            The program's file. `.stan` is added if it is not there.
        overwrite
            Whether to replace files that were edited, or that came from elsewhere.

        Returns
        -------
        pathlib.Path
            The program's file, to edit and then give to `fit` as `stan_file`.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> model = Model("heading ~ 1", data={"heading": [10, 350, 20]}, units="degrees")
        >>> with TemporaryDirectory() as folder:
        ...     "von_mises_lpdf(heading | mu, kappa)" in model.write(f"{folder}/ants").read_text()
        True
        """
        return write_files(path, self._design, self._pilot, overwrite)

    def compile(self, *, progress: bool = True) -> Path:
        """The path of the cached executable. It is built, and CmdStan installed, if need be."""
        return engines.compile_program(engines.Source(self.stan_code), progress=progress).path

    def fit(
        self,
        *,
        seed: int | None = None,
        chains: int = 4,
        draws: int = 1000,
        warmup: int | None = None,
        progress: bool = True,
        engine: str | None = None,
        prior_only: bool = False,
        stan_file: str | os.PathLike[str] | None = None,
        extra_data: Mapping[str, Any] | None = None,
        **sample_options: Any,
    ) -> Fit:
        """Sample the posterior, and warn of each problem that `diagnose` finds.

        A run that diverges or mixes badly is repeated with more care, at most twice, changing
        only the settings that are not given here. An edited program is run once.

        Parameters
        ----------
        seed
            The same seed gives the same draws. With none, one is drawn and recorded.
        chains, draws
            How many chains, and how many draws to keep from each.
        warmup
            Iterations before the draws. The default suits the model.
        progress
            Whether to show progress while installing, compiling and sampling.
        engine
            `"cmdstan"` compiles the program, and installs CmdStan if there is none. `"embedded"`
            needs neither step. The default is `UNWRAP_STAN_ENGINE`, or else CmdStan if it is
            installed, or if an option or an edited file needs it.
        prior_only
            Ignore the headings, so that the `posterior` group holds draws from the priors.
        stan_file
            An edited program to fit in place of the model's own. It gets the data that it
            declares. If its likelihood is no longer the model's, results use its own `log_lik`
            and `y_rep`, or refuse.
        extra_data
            Values for what `stan_file` declares and the model does not have. They reach Stan as
            they are, except that rows which the model dropped are dropped.
        **sample_options
            The sampler's options under CmdStanPy's names, such as `adapt_delta` or `timeout`.

        Returns
        -------
        ArviZ inference data, with angles in radians.
        """
        request = Request.of(seed, chains, draws, warmup, progress, engine, sample_options)
        design, response = self._design, self._design.spec.response
        if not prior_only and not design.has_response:
            raise no_such_column(self._frame, response.label, response.place)
        pilot = prior_pilot(design, self._priors) if prior_only else self._pilot
        if stan_file is None and extra_data is not None:
            raise UnwrapError("extra_data is for an edited program. Give stan_file too.")
        source = None if stan_file is None else engines.Source.read(stan_file)
        with one_blas_thread:
            # A file with no edit is the model, whose own program is quicker and already compiled.
            if source is None or (extra_data is None and is_unedited(design, self._priors, source)):
                fitted, health = fit_generated(design, pilot, self.stan_code, request)
            else:
                extra = {} if extra_data is None else extra_data
                fitted, health = fit_edited(design, pilot, source, extra, request)
            problems = find_problems(fitted, health)
        for problem in problems:
            warn(problem.message)
        fit = to_fit(fitted)
        for name, group in fitted.warmup.items():
            fit[name] = group
        return fit

    def simulate(
        self, values: Mapping[str, float] | Fit, *, seed: int | None = None
    ) -> pd.DataFrame:
        """The table with a simulated response, for newly drawn animals.

        The table needs no response column. A tallied row becomes one row for each heading.

        Parameters
        ----------
        values
            A dict keyed by summary row, in the model's units, or a fit, of which one draw is
            taken. Correlations default to zero. A level's own effect is drawn unless given.
        seed
            The same seed gives the same table.

        Examples
        --------
        >>> model = Model("heading ~ cue", data={"cue": [0, 1]}, units="degrees")
        >>> values = {"b_mu[Intercept]": 90, "b_mu[cue]": 45, "b_kappa[Intercept]": 1e6}
        >>> model.simulate(values, seed=1).round()["heading"].tolist()
        [90.0, 135.0]
        """
        # A child stream, since the user may have drawn the predictors from the same seed.
        (rng,) = np.random.default_rng(seed and whole_number("seed", seed, 0)).spawn(1)
        return simulate_table(self._design, self._frame, values, rng)
