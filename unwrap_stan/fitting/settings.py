"""The sampler's settings: quick where that is safe, and more careful after a run falls short."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unwrap_stan import engines
from unwrap_stan.design.design import Design
from unwrap_stan.errors import whole_number
from unwrap_stan.pilot.block import sds_of
from unwrap_stan.pilot.pilot import Pilot
from unwrap_stan.results.diagnosis.sampler import LEAST_ESS, MOST_DIVERGENT, MOST_R_HAT, Health

# The chains start at the peak in coordinates of unit scale, so warm-up can be short.
_QUICK_WARMUP = 200
_QUICK_PHASES = {"adapt_init_phase": 25, "adapt_metric_window": 45, "adapt_step_size": 40}
_STANS_WARMUP = 1000
_SETS_THE_METRIC = frozenset({"metric", "inv_metric", "fixed_param"})
_ADAPT_DELTAS = (0.8, 0.95, 0.99)
# Where the posterior is nearly normal, the pilot's scales are better than any that a short warm-up
# would learn. Only the step size is left to find, and three long steps then cross the posterior.
_STEP_SIZE_WARMUP = 100
_LONG_STEPS = {"metric": "unit_e", "adapt_delta": 0.6}


@dataclass(frozen=True)
class Request:
    """What the user asked of the sampler. Nothing that they set is ever overridden."""

    seed: int
    chains: int
    draws: int
    warmup: int | None
    progress: bool
    engine: str | None
    options: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        seed: int | None,
        chains: int,
        draws: int,
        warmup: int | None,
        progress: bool,
        engine: str | None,
        options: Mapping[str, Any],
    ) -> Request:
        request = cls(
            secrets.randbelow(2**31) if seed is None else whole_number("seed", seed, 0),
            whole_number("chains", chains, 1),
            whole_number("draws", draws, 1),
            None if warmup is None else whole_number("warmup", warmup, 0),
            progress,
            engine,
            {name: value for name, value in options.items() if value is not None},
        )
        request.with_warmup(_STANS_WARMUP)  # A mistake in the options shows before any work.
        return request

    def with_warmup(self, usual: int) -> engines.Settings:
        """The request as the engines take it, with `usual` for a warm-up that was not given."""
        warmup = usual if self.warmup is None else self.warmup
        return engines.Settings.of(
            seed=self.seed, chains=self.chains, draws=self.draws, warmup=warmup, **self.options
        )

    @property
    def sets_the_metric(self) -> bool:
        return not _SETS_THE_METRIC.isdisjoint(self.options)

    @property
    def plans_the_warmup(self) -> bool:
        has_phases = not _QUICK_PHASES.keys().isdisjoint(self.options)
        return self.warmup is not None or self.sets_the_metric or has_phases

    def open(self, source: engines.Source) -> engines.Program:
        return engines.open_program(source, self.engine, self.options, progress=self.progress)

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of `Model.fit` that make the same request."""
        sizes = {"chains": self.chains, "draws": self.draws, "warmup": self.warmup}
        engine = {"engine": self.engine} if self.engine else {}
        return {"seed": self.seed, **sizes, **engine, **self.options}


@dataclass(frozen=True)
class Effort:
    """How hard to work. `care` picks the step size, and only every `thin`th draw is kept."""

    care: int = 0
    warmup: int = _QUICK_WARMUP
    thin: int = 1

    @classmethod
    def first(cls, design: Design, pilot: Pilot, request: Request) -> Effort:
        if design.spec.is_adaptive and not request.plans_the_warmup and pilot.is_normal(design):
            return cls(warmup=_STEP_SIZE_WARMUP)
        if not design.spec.is_adaptive and design.effects:
            return cls(warmup=_STANS_WARMUP)
        # With few levels or wide SDs the posterior is far from the pilot's normal shape.
        is_hard = any(
            len(effects.grouping) < 8
            or np.any(sds_of(pilot.effects[effects.name].covariances)[:, : effects.angles] > 1.2)
            for effects in design.effects
        )
        return cls(care=int(is_hard))

    def after(self, health: Health, request: Request) -> Effort:
        """The effort for another run, which is this one if there is no call for more."""
        # Chains that still disagree this much would not be mended by three times the draws.
        if self.thin > 1 and health.r_hat.max() > 1 + 4 * (MOST_R_HAT - 1):
            return self
        effort = self
        if health.divergent > MOST_DIVERGENT / 2:
            effort = replace(effort, care=min(self.care + 1, len(_ADAPT_DELTAS) - 1))
        # A run that the user cut short is meant to be rough.
        is_full_length = request.chains * request.draws >= 5 * LEAST_ESS
        if is_full_length and (health.r_hat.max() > MOST_R_HAT or health.ess.min() < LEAST_ESS):
            effort = replace(effort, thin=3 * self.thin)
        return effort if effort == self else replace(effort, warmup=_STANS_WARMUP)

    def settings(self, request: Request, program: engines.Program) -> dict[str, Any]:
        """The arguments of the program's `sample`."""
        asked = request.with_warmup(self.warmup)
        thin = 1 if "thin" in request.options else self.thin
        # An intercept far from the data's own range needs the digits.
        defaults: dict[str, Any] = {"thin": thin, "sig_figs": 12}
        if asked.adapts:
            defaults["adapt_delta"] = _ADAPT_DELTAS[self.care]
            defaults |= _QUICK_PHASES if asked.warmup == _QUICK_WARMUP else {}
            defaults |= _LONG_STEPS if self.warmup == _STEP_SIZE_WARMUP else {}
        return _arguments(replace(asked, draws=asked.draws * thin), defaults, program)


def edited_settings(request: Request, program: engines.Program) -> dict[str, Any]:
    """Stan's usual warm-up, since an edit may move the peak, and every digit, for the verdict."""
    return _arguments(request.with_warmup(_STANS_WARMUP), {"sig_figs": 18}, program)


def _arguments(
    asked: engines.Settings, defaults: Mapping[str, Any], program: engines.Program
) -> dict[str, Any]:
    """What was asked, over those of our defaults that the engine has a use for."""
    sizes = {name: getattr(asked, name) for name in ("seed", "chains", "draws", "warmup")}
    usable = {name: value for name, value in defaults.items() if name in program.options}
    return {**sizes, **usable, **asked.options}
