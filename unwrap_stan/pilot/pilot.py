"""The pilot from end to end: find the peaks, scale the priors, and read off the aids."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from unwrap_stan.circular import Array, wrap
from unwrap_stan.design.cells import distinct_rows, sum_by
from unwrap_stan.design.design import Design
from unwrap_stan.design.priors import KappaScale, Priors, resolve_priors
from unwrap_stan.errors import DataError
from unwrap_stan.forward.families import Observed, Values, density_of
from unwrap_stan.pilot.aids import CoefficientAids, EffectAids, coefficient_aids, effect_aids
from unwrap_stan.pilot.block import Block, blocks_of
from unwrap_stan.pilot.cubature import Cubature, can_weigh_cells
from unwrap_stan.pilot.mode import Mode, starting_covariances
from unwrap_stan.pilot.nodes import AlongLine, find_line, pilot_points
from unwrap_stan.pilot.rough import Peak, rough_fit
from unwrap_stan.pilot.shortcut import Points, Shortcut
from unwrap_stan.pilot.start import start_at_values
from unwrap_stan.pilot.turns import turns_for_pilot
from unwrap_stan.spec.families import FAMILIES
from unwrap_stan.spec.links import Kind
from unwrap_stan.spec.units import Units

_MOST_ABOVE_USUAL = 30


@dataclass(frozen=True)
class Pilot:
    """`coefficients` go by parameter and `effects` by group term. The highest peak is first.

    The aids for effects on an axis are those for the doubled effects. `shortcuts` are in the
    order in which to try them.
    """

    priors: Priors
    coefficients: Mapping[str, CoefficientAids]
    effects: Mapping[str, EffectAids]
    peaks: tuple[Peak, ...]
    shortcuts: tuple[Shortcut, ...] = ()

    @property
    def is_prior_only(self) -> bool:
        return not self.peaks

    def turns(self, design: Design, margin: float) -> dict[str, Array]:
        """For each group term that has angles, the whole turns to sum over."""
        turns = {}
        for effects in design.effects:
            if effects.angles:
                name, own = effects.name, self.priors.of[f"sd_{effects.name}"]
                limits = effects.folds * np.ravel([a.prior.quantiles([0.999], 0) for a in own])
                turns[name] = turns_for_pilot(self.effects[name], effects.angles, limits, margin)
        return turns

    def draws_nearby(self, design: Design, count: int, widening: float) -> dict[str, Array]:
        """Coefficients and effects, spread this much more widely than the expected posterior."""
        rng, draws = np.random.default_rng(0), {}
        for name, aids in self.coefficients.items():
            z = rng.normal(0, widening, (count, aids.axes.shape[1])).clip(aids.lower, aids.upper)
            draws[f"b_{name}"] = aids.centre + z @ aids.axes.T
        for effects in design.effects:
            own = self.effects[effects.name]
            noise = np.linalg.cholesky(own.doubt) @ rng.normal(
                0, widening, (count, *own.mode.shape, 1)
            )
            draws[f"r_{effects.name}"] = (own.mode + noise[..., 0]) / effects.folds
        return draws


def run_pilot(design: Design, priors: Priors | None = None) -> Pilot:
    """Unless `priors` are given, the defaults are scaled to the data."""
    if design.spec.family.folds > 1:
        doubled = priors and priors.with_angles_times(2)
        pilot = _on_doubled_angles(design, lambda own: run_pilot(own, doubled))
        return _with_shortcuts(pilot, design, find_line(design)) if pilot.peaks else pilot
    if not design.has_response:
        return prior_pilot(design, resolve_priors(design, {}))
    if not design.predictors:
        return Pilot(resolve_priors(design, {}), {}, {}, (Peak({}, 1.0),))
    if np.ptp(wrap(design.headings - design.headings[0])) < 1e-14:
        raise DataError(
            f"Every value of {design.spec.response.label} is the same, so there is no scatter "
            "from which to estimate kappa."
        )
    along = find_line(design)
    for points, is_accurate in pilot_points(design, along):
        pilot = _pilot_on(design, points, priors)
        if is_accurate(pilot.draws_nearby(design, 1, widening=0)):
            break
    return _with_shortcuts(pilot, design, along)


def _with_shortcuts(pilot: Pilot, design: Design, along: AlongLine | None) -> Pilot:
    cubature = Cubature(design, along.exact) if along and can_weigh_cells(design) else None
    return replace(pilot, shortcuts=tuple(filter(None, [along, cubature])))


def _pilot_on(design: Design, points: Points, priors: Priors | None) -> Pilot:
    (rough, peaks), observed = rough_fit(design, points), points.observed
    values = rough.values | _tamed_kappas(design, rough)
    priors = priors or resolve_priors(design, _kappa_scales(design, rough, values))

    blocks = blocks_of(design, points.matrices, priors)
    covariances, theta = starting_covariances(blocks), dict(rough.theta)
    scores = rough.density.scores(observed, values)
    for name, block in blocks.items():
        if block.link.kind is not Kind.CONCENTRATION:
            covariances |= {e.name: rough.covariances[e.name] for e in block.terms}
        elif not block.size:
            theta[name] = np.zeros(0)
        else:
            theta[name] = start_at_values(
                block, values[name], scores[name].information, covariances
            )
    mode = Mode(blocks, rough.density, observed, theta, covariances, rough.variances).climb()
    return _with_aids(mode, priors, peaks)


def prior_pilot(design: Design, priors: Priors) -> Pilot:
    """The pilot of a fit that ignores the headings."""
    if design.spec.family.folds > 1:
        return _on_doubled_angles(design, lambda own: prior_pilot(own, priors.with_angles_times(2)))
    blocks, nothing = blocks_of(design, design.point_matrices, priors), np.zeros(len(design.points))
    theta = {name: np.zeros(block.size) for name, block in blocks.items()}
    for name, block in blocks.items():
        theta[name][block.fixed] = block.prior_centre()
    observed = Observed(nothing, nothing + 0j)
    mode = Mode(
        blocks, density_of(design.spec.family), observed, theta, starting_covariances(blocks)
    )
    return _with_aids(mode, priors, ())


def _on_doubled_angles(design: Design, pilot_of: Callable[[Design], Pilot]) -> Pilot:
    """An axial model is a von Mises model in units whose whole turn is half as long."""
    spec = replace(
        design.spec, family=FAMILIES["von_mises"], units=Units(design.spec.units.turn / 2)
    )
    doubled = pilot_of(replace(design, spec=spec))
    aids, effects = doubled.coefficients["mu"], dict(doubled.effects)
    spread = {name: 4 * shares for name, shares in aids.spread.items()}
    halved = replace(aids, centre=aids.centre / 2, axes=aids.axes / 2, spread=spread)
    for name in spread:
        own = effects[name]
        effects[name] = replace(own, share=2 * own.share, links=2 * own.links)
    return Pilot(
        doubled.priors.with_angles_times(0.5),
        {**doubled.coefficients, "mu": halved},
        effects,
        tuple(Peak({"mu": peak.b["mu"] / 2}, peak.share) for peak in doubled.peaks),
    )


def _conditions(block: Block) -> Array:
    predictor = block.predictor
    return distinct_rows(block.matrices.X[predictor.name][:, : predictor.coding.indicators])


def _tamed_kappas(design: Design, rough: Mode) -> dict[str, Array]:
    """An animal whose headings are all identical must not set the scale for everyone."""
    tamed = {}
    for name in design.spec.family.parameters_of(Kind.CONCENTRATION):
        block, kappa = rough.blocks[name], pd.Series(rough.values[name])
        if block.terms:
            usual = kappa.groupby(_conditions(block)).transform("quantile", 0.75, "lower")
            tamed[name] = np.minimum(kappa, _MOST_ABOVE_USUAL * usual).to_numpy()
    return tamed


def _kappa_scales(design: Design, rough: Mode, values: Values) -> dict[str, KappaScale]:
    """From each condition's kappa. Rounded, so that the priors can be quoted and typed in."""
    found, counts = {}, rough.observed.n
    for name, predictor in design.predictors.items():
        if predictor.link.defaults.from_data:
            condition = _conditions(rough.blocks[name])
            kappas = sum_by(condition, counts * values[name]) / sum_by(condition, counts).clip(1e-9)
            mean = np.average(values[name], weights=counts)
            found[name] = mean, max(KappaScale.largest, kappas.max()), kappas.min()
    if found and design.spec.family.components:
        # One scale for all the components, so that their labels stay exchangeable.
        means, largest, least = np.transpose(list(found.values()))
        found = dict.fromkeys(found, (means.mean(), largest.max(), least.min()))
    return {name: KappaScale(*(float(f"{x:.2g}") for x in own)) for name, own in found.items()}


def _with_aids(mode: Mode, priors: Priors, peaks: tuple[Peak, ...]) -> Pilot:
    scores = mode.density.scores(mode.observed, mode.values)
    coefficients = {}
    effects: dict[str, EffectAids] = {}
    for name, block in mode.blocks.items():
        at_mode = block, mode.theta[name], scores, mode.covariances
        coefficients[name] = coefficient_aids(*at_mode)
        if block.terms:
            effects |= effect_aids(*at_mode)
    return Pilot(priors, coefficients, effects, peaks)
