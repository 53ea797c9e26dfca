"""The pilot from end to end: find the peaks, and read off the aids."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from unwrap_stan.angles import TAU, Array, near_mean
from unwrap_stan.compression.cubature import Cubature, can_weigh_cells
from unwrap_stan.compression.nodes import AlongLine, find_line, pilot_points, survey_for_pilot
from unwrap_stan.compression.point_sets import CubatureBySet, PointSets
from unwrap_stan.compression.shortcut import Shortcut
from unwrap_stan.design.cells import first_of_each, sum_by
from unwrap_stan.design.conditions import conditions_of
from unwrap_stan.design.design import Design
from unwrap_stan.design.points import Points
from unwrap_stan.design.priors import Priors, resolve_priors
from unwrap_stan.design.priors.concentration import CEILING
from unwrap_stan.forward.parameters import parameter_values
from unwrap_stan.likelihood import Kind, Observed, Values
from unwrap_stan.pilot.aids import CoefficientAids, EffectAids, coefficient_aids, effect_aids
from unwrap_stan.pilot.block import blocks_of
from unwrap_stan.pilot.following import (
    LogAids,
    follows_kappa,
    has_log_coordinates,
    relative_precisions,
)
from unwrap_stan.pilot.mode import Mode, starting_covariances
from unwrap_stan.pilot.rough import Peak, rough_fit
from unwrap_stan.pilot.scatter import check_largest_kappa, check_scatter
from unwrap_stan.pilot.start import start_at_values
from unwrap_stan.pilot.steering import RoughKappas, steering_priors
from unwrap_stan.pilot.turns import turns_for_pilot
from unwrap_stan.spec.units import Units
from unwrap_stan.threads import one_blas_thread

_MOST_ABOVE_USUAL, _MOST_ABOVE_LEAST = 30, 1e5
_SURE_PEAK = 0.9999
# Posterior SDs, of which the first is in radians.
_TIGHT_DIRECTION, _TIGHT_LOG_KAPPA = 0.2, 0.3


@dataclass(frozen=True)
class Pilot:
    """`coefficients` go by parameter and `effects` by group term. The highest peak is first.

    The aids for effects on an axis are those for the doubled effects. `shortcuts` are in the
    order in which to try them. `logs` are for the concentrations that are sampled in logs.
    `precisions` are for a direction that follows kappa, and for its group terms.
    """

    priors: Priors
    coefficients: Mapping[str, CoefficientAids]
    effects: Mapping[str, EffectAids]
    peaks: tuple[Peak, ...]
    logs: Mapping[str, LogAids] = field(default_factory=dict)
    precisions: Mapping[str, Array] = field(default_factory=dict)
    shortcuts: tuple[Shortcut, ...] = ()

    @property
    def is_prior_only(self) -> bool:
        return not self.peaks

    def turns(self, design: Design, margin: float) -> dict[str, Array]:
        """For each group term that has angles, the whole turns to sum over."""
        turns = {}
        for effects in design.effects:
            if effects.angles:
                name, sds = effects.name, self.priors.of[f"sd_{effects.name}"]
                limits = effects.cycles * np.ravel([a.prior.quantiles([0.999], 0) for a in sds])
                turns[name] = turns_for_pilot(self.effects[name], effects.angles, limits, margin)
        return turns

    def draws_nearby(self, design: Design, count: int, widening: float) -> dict[str, Array]:
        """Coefficients and effects, spread this much more widely than the expected posterior."""
        rng, draws = np.random.default_rng(0), {}
        for name, aids in self.coefficients.items():
            z = rng.normal(0, widening, (count, aids.axes.shape[1])).clip(aids.lower, aids.upper)
            draws[f"b_{name}"] = aids.centre + z @ aids.axes.T
        for effects in design.effects:
            levels = self.effects[effects.name]
            noise = np.linalg.cholesky(levels.doubt) @ rng.normal(
                0, widening, (count, *levels.mode.shape, 1)
            )
            draws[f"r_{effects.name}"] = (levels.mode + noise[..., 0]) / effects.cycles
        return draws

    def is_normal(self, design: Design) -> bool:
        """Whether the posterior must be close to the normal that the aids describe.

        That takes a plain von Mises with one peak, no SDs and no bounds. It must be well measured
        in every condition, and at both ends of every predictor.
        """
        predictors = design.predictors.values()
        if (
            not design.likelihood.is_sum_over_cells
            or len(self.peaks) != 1
            or any(predictor.sd_variables for predictor in predictors)
            or any(np.isfinite(np.r_[a.lower, a.upper]).any() for a in self.coefficients.values())
        ):
            return False
        firsts = [first_of_each(conditions_of(design, predictor)) for predictor in predictors]
        ends = [end(axis=0) for X in design.matrices.X.values() for end in (X.argmin, X.argmax)]
        cells = np.unique(np.concatenate([*firsts, *ends]))
        draws = self.draws_nearby(design, 100, widening=1)
        mode, kappa = design.likelihood.located(
            parameter_values(design, design.matrices.take(cells), draws)
        )
        return bool(
            near_mean(mode).std(axis=0).max() < _TIGHT_DIRECTION
            and np.log(kappa + 1e-300).std(axis=0).max() < _TIGHT_LOG_KAPPA
        )

    def values_at_peak(self, design: Design, rows: Array) -> Values:
        """What the likelihood takes for these rows of the table, as one draw."""
        draw = self.draws_nearby(design, 1, widening=0)
        return parameter_values(design, design.row_matrices(rows), draw)


def run_pilot(design: Design, priors: Priors | None = None) -> Pilot:
    """With the model's own priors, unless others are given."""
    if design.likelihood.cycles > 1:
        doubled = priors and priors.with_angles_times(2)
        pilot = _on_doubled_angles(design, lambda inner: run_pilot(inner, doubled))
        if not pilot.peaks:
            return pilot
        return _with_shortcuts(pilot, design, find_line(design), PointSets.of(design))
    priors = priors or resolve_priors(design)
    if not design.has_response:
        return prior_pilot(design, priors)
    if not design.predictors:
        return Pilot(priors, {}, {}, (Peak({}, 1.0),))
    check_scatter(design, priors)
    along, sets = find_line(design), PointSets.of(design)
    with one_blas_thread:
        pilot = (
            _pilot_on_sets(design, sets, priors) if sets else _pilot_on_cells(design, along, priors)
        )
    check_largest_kappa(design, partial(pilot.values_at_peak, design))
    return _with_shortcuts(pilot, design, along, sets)


def _pilot_on_cells(design: Design, along: AlongLine | None, priors: Priors) -> Pilot:
    if survey := survey_for_pilot(design, along):
        mode, found, peaks = _climbed(design, survey.sample, priors)
        # A sample cannot weigh rival peaks against each other.
        if len(peaks) == 1:
            near = _with_aids(design, mode, found, peaks).draws_nearby(design, 1, widening=0)
            return _with_aids(design, mode.on(survey.calibrated(near)).climb(), found, peaks)
    for points, is_accurate in pilot_points(design, along):
        pilot = _with_aids(design, *_climbed(design, points, priors))
        if is_accurate(pilot.draws_nearby(design, 1, widening=0)):
            break
    return pilot


def _with_shortcuts(
    pilot: Pilot, design: Design, along: AlongLine | None, sets: PointSets | None
) -> Pilot:
    cubature = Cubature(design, along.exact) if along and can_weigh_cells(design) else None
    by_set = CubatureBySet(sets, pilot.draws_nearby(design, 1, widening=0)) if sets else None
    return replace(pilot, shortcuts=tuple(filter(None, [along, cubature, by_set])))


def _pilot_on_sets(design: Design, sets: PointSets, priors: Priors) -> Pilot:
    """The search takes a sample of a large table, unless that leaves the highest peak in doubt."""
    sample = sets.sample()
    mode, found, peaks = _climbed(design, sample, priors)
    if sample is not sets.draft and peaks[0].share < _SURE_PEAK:
        mode, found, peaks = _climbed(design, sets.draft, priors)
    elif sample is not sets.draft:
        mode = mode.on(_without_ties(design, sets.draft)).climb()
    return _with_aids(design, mode, found, peaks)


def _without_ties(design: Design, points: Points) -> Points:
    """Rounded headings that are taken as exact, each blurred over its sector.

    Heavy tails, or one component of a mixture, could otherwise shrink without end onto a few
    equal headings.
    """
    recording, observed = design.likelihood.recording, points.observed
    if recording.is_averaged or not design.likelihood.allows_strays:
        return points
    shortened = observed.resultant * np.sinc(recording.width / TAU)
    return replace(points, observed=replace(observed, resultant=shortened))


def _climbed(
    design: Design, points: Points, priors: Priors
) -> tuple[Mode, Priors, tuple[Peak, ...]]:
    """The highest peak, the priors with its windings, and all the peaks."""
    points = _without_ties(design, points)
    (rough, peaks), observed = rough_fit(design, points), points.observed
    priors = priors.with_windings(peaks[0].b)
    values = rough.values | _tamed_kappas(design, rough)
    steering = steering_priors(design, priors, _rough_kappas(design, rough, values))

    blocks = blocks_of(design, points.matrices, steering)
    covariances, theta = starting_covariances(blocks), dict(rough.theta)
    scores = rough.likelihood.scores(observed, values)
    for name, block in blocks.items():
        if block.link.kind is not Kind.CONCENTRATION:
            covariances |= {k: rough.covariances[k] for k in (name, *block.span)}
        elif not block.size:
            theta[name] = np.zeros(0)
        else:
            theta[name] = start_at_values(
                block, values[name], scores[name].information, covariances
            )
    mode = Mode(blocks, rough.likelihood, observed, theta, covariances, rough.variances).climb()
    return mode, priors, peaks


def prior_pilot(design: Design, priors: Priors) -> Pilot:
    """The pilot of a fit that ignores the headings."""
    if design.likelihood.cycles > 1:
        doubled = priors.with_angles_times(2)
        return _on_doubled_angles(design, lambda inner: prior_pilot(inner, doubled))
    blocks = blocks_of(
        design, design.matrices_of(design.points), steering_priors(design, priors, {})
    )
    nothing = np.zeros(len(design.points))
    theta = {name: np.zeros(block.size) for name, block in blocks.items()}
    for name, block in blocks.items():
        theta[name][block.fixed] = block.prior_centre()
    observed = Observed(nothing, nothing + 0j)
    mode = Mode(blocks, design.likelihood, observed, theta, starting_covariances(blocks))
    return _with_aids(design, mode, priors, ())


def _on_doubled_angles(design: Design, pilot_of: Callable[[Design], Pilot]) -> Pilot:
    """A model of axes is one of directions, in units whose whole turn is half as long."""
    likelihood = design.likelihood
    of_directions = replace(likelihood, recording=replace(likelihood.recording, cycles=1))
    spec = replace(design.spec, likelihood=of_directions, units=Units(design.spec.units.turn / 2))
    doubled = pilot_of(replace(design, spec=spec))
    coefficients, effects = dict(doubled.coefficients), dict(doubled.effects)
    for name in likelihood.directions:
        aids = coefficients[name]
        spread = {term: 4 * shares for term, shares in aids.spread.items()}
        coefficients[name] = replace(
            aids,
            centre=aids.centre / 2,
            axes=aids.axes / 2,
            spread=spread,
            smooths=aids.smooths.with_angles_halved(),
        )
        for term in spread:
            levels = effects[term]
            effects[term] = replace(levels, share=2 * levels.share, links=2 * levels.links)
    return replace(
        doubled,
        priors=doubled.priors.with_angles_times(0.5),
        coefficients=coefficients,
        effects=effects,
        shortcuts=(),
        peaks=tuple(
            Peak({name: b / 2 for name, b in peak.b.items()}, peak.share) for peak in doubled.peaks
        ),
    )


def _tamed_kappas(design: Design, rough: Mode) -> dict[str, Array]:
    """An animal or a condition with identical headings must not set the scale for everyone."""
    tamed = {}
    for name in design.likelihood.parameters_of(Kind.CONCENTRATION):
        block, kappa = rough.blocks[name], pd.Series(rough.values[name])
        # Past the prior's ceiling, the curvature would be lost in rounding beside the others'.
        kappa = kappa.where(kappa < CEILING, min(CEILING, _MOST_ABOVE_LEAST * (1 + kappa.min())))
        if block.terms:
            usual = kappa.groupby(conditions_of(design, block.predictor, block.matrices)).transform(
                "quantile", 0.75, "lower"
            )
            kappa = kappa.clip(upper=_MOST_ABOVE_USUAL * usual)
        tamed[name] = kappa.to_numpy()
    return tamed


def _rough_kappas(design: Design, rough: Mode, values: Values) -> dict[str, RoughKappas]:
    found, counts = {}, rough.observed.n
    for name in design.likelihood.parameters_of(Kind.CONCENTRATION):
        condition = conditions_of(design, design.predictors[name], rough.blocks[name].matrices)
        kappas = sum_by(condition, counts * values[name]) / sum_by(condition, counts).clip(1e-9)
        mean = float(np.average(values[name], weights=counts))
        found[name] = RoughKappas(mean, max(RoughKappas.largest, kappas.max()))
    return found


def _with_aids(design: Design, mode: Mode, priors: Priors, peaks: tuple[Peak, ...]) -> Pilot:
    scores = mode.likelihood.scores(mode.observed, mode.values)
    coefficients, logs, precisions = {}, {}, {}
    effects: dict[str, EffectAids] = {}
    for name, block in mode.blocks.items():
        at_mode = block, mode.theta[name], scores, mode.covariances
        aids = coefficients[name] = coefficient_aids(*at_mode)
        if block.terms:
            effects |= effect_aids(*at_mode)
        if has_log_coordinates(design, block.predictor, priors):
            logs[name] = LogAids.of(block.predictor, priors.concentrations[name], aids)
    if any(follows_kappa(design, predictor, priors) for predictor in design.predictors.values()):
        eta = priors.concentrations["kappa"].predictors(coefficients["kappa"].centre)
        kappas = design.predictors["kappa"].link.apply(eta)
        precisions = relative_precisions(design, mode, coefficients["mu"], kappas)
    return Pilot(priors, coefficients, effects, peaks, logs, precisions)
