"""The sampler's options, under CmdStanPy's names. CmdStanPy checks them and writes the commands."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unwrap_stan.backend.progress import no_widget_warning
from unwrap_stan.backend.stan_json import write_json
from unwrap_stan.errors import UnwrapError, suggestion

_STANS_MAX_TREEDEPTH = 10


@dataclass(frozen=True)
class Kind:
    """The values that an option takes."""

    description: str
    accepts: Callable[[Any], bool | np.bool]


def _whole(least: int, most: int = 2**31 - 1) -> Kind:
    limits = f"of at least {least}" if most == 2**31 - 1 else f"from {least} to {most}"
    return Kind(
        f"a whole number {limits}",
        lambda x: (
            isinstance(x, int | np.integer) and not isinstance(x, bool) and least <= x <= most
        ),
    )


def _positive(x: Any) -> bool | np.bool:
    return isinstance(x, int | float | np.number) and 0 < x < np.inf


_FLAG = Kind("True or False", lambda x: isinstance(x, bool))
_SIZES = {
    "seed": _whole(0, 2**32 - 1),
    "chains": _whole(1),
    "draws": _whole(1),
    "warmup": _whole(0),
}
_OPTIONS = {
    "adapt_delta": Kind("a number between 0.1 and 1", lambda x: _positive(x) and 0.1 <= x < 1),
    "adapt_engaged": _FLAG,
    "adapt_init_phase": _whole(0),
    "adapt_metric_window": _whole(0),
    "adapt_step_size": _whole(0),
    "fixed_param": _FLAG,
    "inv_metric": Kind(
        "a vector or a matrix", lambda x: isinstance(x, np.ndarray) and x.ndim in (1, 2)
    ),
    "max_treedepth": _whole(1),
    "metric": Kind('"diag_e", "dense_e" or "unit_e"', lambda x: isinstance(x, str)),
    "output_dir": Kind("a folder's path", lambda x: isinstance(x, str | os.PathLike)),
    "parallel_chains": _whole(1),
    "refresh": _whole(1),
    "save_diagnostics": _FLAG,
    "save_profile": _FLAG,
    "save_warmup": _FLAG,
    "show_console": _FLAG,
    "sig_figs": _whole(1, 18),
    "step_size": Kind(
        "a positive number, or a list of one for each chain",
        lambda x: all(map(_positive, x if isinstance(x, list) else [x])),
    ),
    "thin": _whole(1),
    "timeout": Kind("a positive number of seconds", _positive),
}
_SAMPLER_ARGS = (
    *(name for name in _OPTIONS if name.startswith("adapt_")),
    *("fixed_param", "max_treedepth", "save_warmup", "step_size", "thin"),
)
_REPORTS_PER_CHAIN = 20


@dataclass(frozen=True)
class Settings:
    """All that is asked of one run of the sampler."""

    seed: int
    chains: int
    draws: int
    warmup: int
    options: Mapping[str, Any]

    def __post_init__(self) -> None:
        for name in self.options:
            if name not in _OPTIONS:
                raise UnwrapError(
                    f'The sampler has no option "{name}". {suggestion(name, _OPTIONS)}'
                )
        given = {name: getattr(self, name) for name in _SIZES} | dict(self.options)
        for name, value in given.items():
            kind = (_SIZES | _OPTIONS)[name]
            if not kind.accepts(value):
                raise UnwrapError(f"{name} must be {kind.description}, not {value!r}.")

    @property
    def max_treedepth(self) -> int:
        return self.options.get("max_treedepth", _STANS_MAX_TREEDEPTH)

    @property
    def warmup_iterations(self) -> int:
        return 0 if self.options.get("fixed_param") else self.warmup

    @property
    def saved_draws(self) -> int:
        return math.ceil(self.draws / self.options.get("thin", 1))

    @property
    def saved_warmup(self) -> int:
        saved = self.warmup_iterations if self.options.get("save_warmup") else 0
        return math.ceil(saved / self.options.get("thin", 1))

    def sampler_args(self, metric_file: str | None = None) -> Any:
        """CmdStanPy's form of the options, which it has checked against each other."""
        with no_widget_warning():
            from cmdstanpy.cmdstan_args import SamplerArgs

        options, metric = self.options, self.options.get("metric")
        if "inv_metric" in options:
            metric = metric or ("dense_e" if options["inv_metric"].ndim == 2 else "diag_e")
        arguments = SamplerArgs(
            iter_warmup=self.warmup,
            iter_sampling=self.draws,
            metric_type=metric,
            metric_file=metric_file,
            **{name: options[name] for name in _SAMPLER_ARGS if name in options},
        )
        try:
            arguments.validate(self.chains)
        except ValueError as error:
            cause = str(error).replace("iter_warmup", "warmup")
            raise UnwrapError(f"The sampler cannot use these options. {cause}") from None
        return arguments

    def commands(
        self, program: Path, data: Path, inits: list[Path] | None, outputs: list[Path]
    ) -> list[list[str]]:
        """One command for each chain. An inverse metric is written beside the data."""
        with no_widget_warning():
            from cmdstanpy.cmdstan_args import CmdStanArgs

        options, metric_file = self.options, None
        if "inv_metric" in options:
            metric_file = str(data.with_name("inv_metric.json"))
            write_json(metric_file, {"inv_metric": options["inv_metric"]})
        refresh = math.ceil((self.warmup + self.draws) / _REPORTS_PER_CHAIN)
        arguments = CmdStanArgs(
            program.stem,
            str(program),
            chain_ids=list(range(1, self.chains + 1)),
            method_args=self.sampler_args(metric_file),
            data=str(data),
            seed=self.seed,
            inits=[str(file) for file in inits] if inits else None,
            sig_figs=options.get("sig_figs"),
            refresh=options.get("refresh", refresh),
        )

        def beside(output: Path, kind: str, option: str) -> str | None:
            return str(output.with_stem(f"{output.stem}-{kind}")) if options.get(option) else None

        return [
            arguments.compose_command(
                index,
                str(output),
                diagnostic_file=beside(output, "diagnostic", "save_diagnostics"),
                profile_file=beside(output, "profile", "save_profile"),
            )
            for index, output in enumerate(outputs)
        ]


def check_settings(*, seed: int, chains: int, draws: int, warmup: int, **options: Any) -> Settings:
    """Refuse what `sample` would, with no program. None stands for an option's default."""
    given = {name: value for name, value in options.items() if value is not None}
    settings = Settings(seed, chains, draws, warmup, given)
    settings.sampler_args()
    return settings
