"""The pilot from end to end: find the peaks, scale the priors, and read off the aids."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from unwrap_stan.circular import Array, wrap
from unwrap_stan.design.cells import sum_by
from unwrap_stan.design.design import Design
from unwrap_stan.design.priors import KappaScale, Priors, conditions_of, resolve_priors
from unwrap_stan.errors import DataError
from unwrap_stan.forward.families import Observed, density_of
from unwrap_stan.pilot.aids import CoefficientAids, EffectAids, coefficient_aids, effect_aids
from unwrap_stan.pilot.block import Block
from unwrap_stan.pilot.mode import Mode, starting_covariances
from unwrap_stan.pilot.search import slope_peaks
from unwrap_stan.pilot.start import pooled_kappa, start_at_values, start_direction
from unwrap_stan.pilot.turns import turns_for_pilot
from unwrap_stan.spec.links import LINKS, Kind


@dataclass(frozen=True)
class Peak:
    """One peak of the posterior: the directions' coefficients there, and its share of the mass."""

    b: Mapping[str, Array]
    share: float


@dataclass(frozen=True)
class Pilot:
    """`coefficients` go by parameter and `effects` by group term. The highest peak is first."""

    priors: Priors
    coefficients: Mapping[str, CoefficientAids]
    effects: Mapping[str, EffectAids]
    peaks: tuple[Peak, ...]

    @property
    def is_prior_only(self) -> bool:
        return not self.peaks

    def turns(self, design: Design, margin: float) -> dict[str, Array]:
        """For each group term that has angles, the whole turns to sum over."""
        return {
            effects.name: turns_for_pilot(
                self.effects[effects.name],
                effects.angles,
                np.ravel(
                    [a.prior.quantiles([0.999], 0) for a in self.priors.of[f"sd_{effects.name}"]]
                ),
                margin,
            )
            for effects in design.effects
            if effects.angles
        }


def run_pilot(design: Design) -> Pilot:
    if not design.has_response:
        return prior_pilot(design, resolve_priors(design, {}))
    if not design.predictors:
        return Pilot(resolve_priors(design, {}), {}, {}, (Peak({}, 1.0),))
    if np.ptp(wrap(design.headings - design.headings[0])) == 0:
        raise DataError(
            f"Every value of {design.spec.response.label} is the same, so there is no scatter "
            "from which to estimate kappa."
        )
    observed = Observed.by_cell(design)
    rough, peaks = _rough_fit(design, observed)
    priors = resolve_priors(design, _kappa_scales(design, rough))

    blocks = _blocks(design, priors)
    covariances, theta = starting_covariances(blocks), dict(rough.theta)
    values = rough.values
    scores = rough.density.scores(observed, values)
    for name, block in blocks.items():
        if block.link.kind is Kind.DIRECTION:
            covariances |= {e.name: rough.covariances[e.name] for e in block.terms}
        elif block.size:
            theta[name] = start_at_values(
                block, values[name], scores[name].information, covariances
            )
    mode = Mode(blocks, rough.density, observed, theta, covariances, rough.variance).climb()
    return _with_aids(mode, priors, peaks)


def prior_pilot(design: Design, priors: Priors) -> Pilot:
    """The pilot of a fit that ignores the headings."""
    blocks, nothing = _blocks(design, priors), np.zeros(len(design.cells))
    theta = {name: np.zeros(block.size) for name, block in blocks.items()}
    for name, block in blocks.items():
        theta[name][block.fixed] = block.prior_centre()
    observed = Observed(nothing, nothing + 0j)
    mode = Mode(
        blocks, density_of(design.spec.family), observed, theta, starting_covariances(blocks)
    )
    return _with_aids(mode, priors, ())


def _blocks(design: Design, priors: Priors) -> dict[str, Block]:
    return {name: Block(p, design.matrices, priors) for name, p in design.predictors.items()}


def _rough_fit(design: Design, observed: Observed) -> tuple[Mode, tuple[Peak, ...]]:
    """Climb from each peak of the slopes, with kappa under the log link and its default priors.

    Those need no scale, and the scale is what this fit is to find.
    """
    blocks = _blocks(design, resolve_priors(design, {}))
    directions = [name for name, block in blocks.items() if block.link.kind is Kind.DIRECTION]
    logged = {
        name: replace(predictor, link=LINKS["log"])
        for name, predictor in design.predictors.items()
        if predictor.link.kind is Kind.CONCENTRATION
    }
    unscaled = replace(design, spec=replace(design.spec, priors={}), predictors=logged)
    matrices = design.matrices
    # An offset on another link's scale would mean nothing on this one.
    offsets = {
        n: matrices.offset[n] * (p.link is design.predictors[n].link) for n, p in logged.items()
    }
    for name, predictor in logged.items():
        priors = resolve_priors(unscaled, {})
        blocks[name] = Block(predictor, replace(matrices, offset=offsets), priors)

    modes = []
    (direction,) = directions
    for slopes in slope_peaks(blocks[direction], observed):
        covariances = starting_covariances(blocks)
        theta = {direction: start_direction(blocks[direction], observed, slopes)}
        residuals = observed.resultant * np.exp(-1j * blocks[direction].value(theta[direction]))
        kappa = np.full(len(residuals), pooled_kappa(residuals, observed.n))
        for name in logged:
            theta[name] = start_at_values(blocks[name], kappa, observed.n / kappa**2, covariances)
        modes.append(
            Mode(blocks, density_of(design.spec.family), observed, theta, covariances).climb()
        )

    distinct: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.log_mass):
        if not any(_is_same_peak(mode, other, direction) for other in distinct):
            distinct.append(mode)
    shares = softmax([mode.log_mass for mode in distinct])
    return distinct[0], tuple(
        Peak({name: blocks[name].b(mode.theta[name]) for name in directions}, float(share))
        for mode, share in zip(distinct, shares, strict=True)
    )


def _is_same_peak(one: Mode, other: Mode, name: str) -> bool:
    block = one.blocks[name]
    difference = (one.theta[name] - other.theta[name])[block.fixed][block.free_angles :]
    return bool(np.linalg.norm(difference) < 0.5)


def _kappa_scales(design: Design, rough: Mode) -> dict[str, KappaScale]:
    """From each condition's kappa. Rounded, so that the priors can be quoted and typed in."""
    scales, counts, values = {}, design.cell_counts, rough.values
    for name, predictor in design.predictors.items():
        if predictor.link.defaults.from_data:
            condition = conditions_of(design, predictor)
            kappas = sum_by(condition, counts * values[name]) / sum_by(condition, counts)
            mean = np.average(values[name], weights=counts)
            largest = max(KappaScale.largest, kappas.max())
            scales[name] = KappaScale(float(f"{mean:.2g}"), float(f"{largest:.2g}"))
    return scales


def _with_aids(mode: Mode, priors: Priors, peaks: tuple[Peak, ...]) -> Pilot:
    scores = mode.density.scores(mode.observed, mode.values)
    coefficients = {}
    effects: dict[str, EffectAids] = {}
    for name, block in mode.blocks.items():
        at_mode = block, mode.theta[name], scores[name], mode.covariances
        coefficients[name] = coefficient_aids(*at_mode)
        if block.terms:
            effects |= effect_aids(*at_mode)
    return Pilot(priors, coefficients, effects, peaks)
