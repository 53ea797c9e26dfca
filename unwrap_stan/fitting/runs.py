"""Fitting a generated program: sample, look at the draws, and sample again if they ask for it."""

import itertools
import json
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unwrap_stan import engines
from unwrap_stan.angles import Array
from unwrap_stan.codegen.data import stan_data
from unwrap_stan.codegen.inits import starting_values, starting_variances
from unwrap_stan.codegen.program import names_in
from unwrap_stan.design.design import Design
from unwrap_stan.fitting.node_choice import NodeChoice
from unwrap_stan.fitting.settings import Effort, Request
from unwrap_stan.forward.parameters import effects_roots
from unwrap_stan.pilot import turns as whole_turns
from unwrap_stan.pilot.pilot import Pilot
from unwrap_stan.results.diagnosis import Health
from unwrap_stan.results.fitted import Edit, Fitted, Record
from unwrap_stan.results.posterior import (
    known_variables,
    label_posterior,
    label_stats,
    with_all_dimensions,
)
from unwrap_stan.results.relabelling import relabelled
from unwrap_stan.results.saved_fit import data_hash
from unwrap_stan.versions import version

_MOST_RUNS = 3
# Effects that wrap in more ways than this make each run take minutes, and a more careful one an
# hour. The first run's warnings then leave that choice to the user.
_MOST_TURNS_TO_REPEAT = 100


def fit_generated(
    design: Design, pilot: Pilot, code: str, request: Request
) -> tuple[Fitted, Health]:
    effort, turns = Effort.first(design, pilot, request), pilot.turns(design, margin=1.0)
    is_costly = any(len(summed) > _MOST_TURNS_TO_REPEAT for summed in turns.values())
    program = request.open(engines.Source(code))
    rng = np.random.default_rng(request.seed)
    inits = [starting_values(design, pilot, rng) for _ in range(request.chains)]
    wanted = known_variables(design) or {"kappa"}
    node_choice = NodeChoice(design, pilot)
    needs_metric = bool(design.effects) and not request.sets_the_metric
    metric: dict[str, Any] = (
        {"inv_metric": starting_variances(design, pilot)} if needs_metric else {}
    )
    for attempt in itertools.count():
        if attempt and request.progress:
            print("Sampling again with more care.", file=sys.stderr)
        settings, nodes = effort.settings(request, program), node_choice.nodes
        data = stan_data(design, pilot, turns, names_in(code), nodes)
        run = program.sample(data, inits, keep=wanted.__contains__, **settings, **metric)
        run = replace(run, variables=with_all_dimensions(design, run.variables))
        if not node_choice.stood(run):
            continue
        omitted, more_turns = check_turns(design, run, turns)
        if not pilot.is_prior_only:
            run = replace(run, variables=relabelled(design, pilot.priors, run.variables))
        fitted = collect(design, pilot, program, request, settings, run, omitted)
        if nodes:
            fitted = replace(fitted, record=replace(fitted.record, nodes=nodes.count))
        health = Health.of(fitted)
        more_effort = effort.after(health, request)
        is_settled = more_effort.settings(request, program) == settings and not more_turns
        if is_settled or is_costly or attempt + 1 >= _MOST_RUNS:
            break
        effort, turns = more_effort, turns | more_turns
    return fitted, health


def check_turns(
    design: Design, run: engines.Run, turns: Mapping[str, Array]
) -> tuple[dict[str, float], dict[str, Array]]:
    """By group term, the density that its turns left out, and better turns where there are any."""
    omitted, better, pooled = {}, {}, run.pooled
    for effects in design.effects:
        if (name := effects.name) in turns:
            some = {variable: x[:: -(-len(x) // 100)] for variable, x in pooled.items()}
            roots, r = effects_roots(effects, some), some[f"r_{name}"]
            strata = [
                (effects.cycles * roots[:, k], effects.cycles * r[:, effects.stratum_of_level == k])
                for k in range(len(effects.strata))
            ]
            known, angles = turns[name], effects.angles
            omitted[name] = sum(whole_turns.omitted_share(known, *one, angles) for one in strata)
            if omitted[name] > whole_turns.TOLERANCE and len(known) < whole_turns.MOST_TURNS:
                for root, levels in strata:
                    known = better[name] = whole_turns.needed_turns(
                        1.2 * root, levels, angles, known
                    )
    return omitted, better


def collect(
    design: Design,
    pilot: Pilot,
    program: engines.Program,
    request: Request,
    settings: Mapping[str, Any],
    run: engines.Run,
    omitted_turns: Mapping[str, float],
    edit: Edit | None = None,
) -> Fitted:
    record = Record(
        program=program.source.resolved,
        cache_key=program.cache_key,
        engine=program.engine,
        versions={name: version(name) for name in ("unwrap-stan", "numpy", "scipy", "formulaic")}
        | program.versions,
        seed=settings["seed"],
        data_hash=data_hash(design),
        sampler=_as_json(settings),
        max_treedepth=run.max_treedepth,
        prior_only=pilot.is_prior_only,
        peaks=[
            {"share": p.share, "b": {n: b.tolist() for n, b in p.b.items()}} for p in pilot.peaks
        ],
        omitted_turns=omitted_turns,
        edit=edit,
        request=_as_json(request.arguments),
    )
    unitless, warmup = edit["unitless"] if edit else (), {}
    if run.warmup:
        variables = {name: run.warmup.variables[name] for name in run.variables}
        warmup["warmup_posterior"] = label_posterior(design, variables, unitless)
        warmup["warmup_sample_stats"] = label_stats(run.warmup.stats)
    posterior = label_posterior(design, run.variables, unitless)
    priors = None if edit else pilot.priors
    return Fitted(design, priors, record, posterior, label_stats(run.stats), warmup)


def _as_json(options: Mapping[str, Any]) -> dict[str, Any]:
    def plain(option: object) -> object:
        return option.tolist() if isinstance(option, np.ndarray | np.generic) else str(option)

    return json.loads(json.dumps(options, default=plain))
