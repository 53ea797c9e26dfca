"""Whether more headings lie far from the mode than the model allows, and in which way.

Heavy tails thin out with distance from the mode, and a uniform share does not. Each is fitted to
the residuals, with every kappa multiplied by one factor, and the two are set against the model.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from unwrap_stan.angles import TAU, Array
from unwrap_stan.design.cells import sum_by
from unwrap_stan.design.conditions import conditions_of
from unwrap_stan.design.design import Design
from unwrap_stan.likelihood import Values
from unwrap_stan.likelihood.densities import DENSITIES
from unwrap_stan.likelihood.recording import Recording
from unwrap_stan.results.diagnosis.problem import Problem

_MOST_HEADINGS = 5000
_LEAST_VOTERS = 5
_SPIKE = 1e6
# In log likelihood: the gain that raises an alarm, and the lead that tells the two kinds apart.
_LEAST_GAIN, _LEAST_LEAD = 5, 2
# Below these a departure is too small to matter: the factor on a von Mises kappa, or else the gain
# for each heading.
_LEAST_TIGHTENING, _LEAST_GAIN_EACH = 1.15, 0.005


@dataclass(frozen=True)
class Refit:
    """The best log likelihood, the factor on kappa, and the uniform share or the nu, if any."""

    height: float
    factor: float
    extra: float = np.nan


@dataclass(frozen=True)
class Residuals:
    """Headings as unit vectors that are seen from their modes, with their kappas and counts."""

    recording: Recording
    vectors: Array
    kappa: Array
    counts: Array

    @classmethod
    def of(cls, design: Design, values: Values, rows: Array) -> Residuals:
        mode, kappa = (x[rows] for x in design.likelihood.located(values))
        # Kappas within 5% of each other are taken as one, and put side by side to share their work.
        kappa = np.exp(np.round(np.log(kappa + 1e-6) * 20) / 20)
        order = np.argsort(kappa, kind="stable")
        vectors = design.observed.resultant[rows] * np.exp(-1j * mode)
        recording, counts = design.likelihood.recording, design.counts[rows]
        return cls(recording, vectors[order], kappa[order], counts[order])

    def plain(self) -> Refit:
        return self._best(lambda factor: self._log_density("von_mises", factor), [0], [(-5, 5)])

    def with_uniform_share(self) -> Refit:
        # In the share's root, headings with no strays reach their limit in a step or two.
        def log_density(factor: Array, root: Array) -> Array:
            oriented = np.exp(self._log_density("von_mises", factor))
            return np.log(oriented + root**2 * (1 / TAU - oriented))

        best = self._best(log_density, [1, 0.45], [(-5, 5), (0.002, 0.997)])
        return Refit(best.height, best.factor, best.extra**2)

    def with_heavy_tails(self) -> Refit:
        def log_density(factor: Array, log_nu: Array) -> Array:
            return self._log_density("circular_t", factor, np.exp(log_nu))

        best = self._best(log_density, [0.7, 1], [(-5, 7), (np.log(0.5), 6)])
        return Refit(best.height, best.factor, np.exp(best.extra))

    def _log_density(self, name: str, factor: Array, *shape: Array) -> Array:
        parameters = factor * self.kappa, *shape
        return self.recording.log_density(DENSITIES[name], self.vectors, np.zeros(()), parameters)

    def _best(self, log_density: Callable[..., Array], start: list[float], bounds: list) -> Refit:
        """The first number is the log of the factor."""
        total = self.counts.sum()

        def depth(x: Array) -> float:
            return -self.counts @ log_density(np.exp(x[0]), *x[1:]) / total

        found = minimize(depth, start, method="L-BFGS-B", bounds=bounds, tol=0.01 / total)
        return Refit(-found.fun * total, np.exp(found.x[0]), *found.x[1:])


def some_rows(design: Design, values: Values, is_chosen: Array) -> Array:
    """At most a few thousand, spread evenly over the residuals, so that their order never shows."""
    rows = np.flatnonzero(is_chosen & design.is_scored)
    seen = design.observed.resultant * np.exp(-1j * design.likelihood.located(values)[0])
    step = max(-(-len(rows) // _MOST_HEADINGS), 1)
    return rows[np.argsort(np.angle(seen[rows]))][step // 2 :: step]


def wrong_tails(design: Design, values: Values) -> Iterator[Problem]:
    likelihood = design.likelihood
    if not likelihood.has_one_mode or design.mixed_by:
        return
    # A kappa that rests on a few headings fits them whatever they are, so they get no vote.
    kappa = design.predictors[next(name for c in likelihood.components for name in c.spread)]
    condition = conditions_of(design, kappa)[design.cells.of_row]
    rows = some_rows(design, values, sum_by(condition, design.counts)[condition] >= _LEAST_VOTERS)
    if not len(rows):
        return
    residuals = Residuals.of(design, values, rows)
    plain, lost = residuals.plain(), residuals.with_uniform_share()
    # Heavy tails would make a uniform share gain something too, so most fits can stop here.
    if lost.height < plain.height + 1:
        return
    heavy = residuals.with_heavy_tails()
    fitted = design.counts[rows] @ likelihood.log_density(design.observed, values)[rows]
    # Cues take no uniform share, and on a track that would follow the previous heading.
    can_be_lost = not (design.tracks or likelihood.cues)
    rivals = {"circular_t": heavy} | ({"von_mises_uniform": lost} if can_be_lost else {})
    own = likelihood.arguments.get("density", likelihood.name)
    height = max(fitted, plain.height, rivals.pop(own, plain).height)
    best = max(rivals.values(), key=lambda refit: refit.height, default=plain)
    if best.height - height < _LEAST_GAIN:
        return
    the_t = 'density="circular_t" in us.cues' if likelihood.cues else 'family="circular_t"'
    if not likelihood.allows_strays:
        if best.factor / plain.factor > _LEAST_TIGHTENING:
            yield _beyond_von_mises(plain, heavy, rivals.get("von_mises_uniform"), the_t)
    elif best.height - height > _LEAST_GAIN_EACH * residuals.counts.sum():
        yield _other_tails(
            likelihood.name, best, the_t if best is heavy else None, best.height - height
        )


def spike_on_ties(design: Design, values: Values) -> Iterator[Problem]:
    """Heavy tails let the peak shrink onto equal headings, if those are a third of all or more."""
    mode, kappa = design.likelihood.located(values)
    is_at_peak = np.abs(design.observed.resultant - np.exp(1j * mode)) < 1e-3
    rows = np.flatnonzero(is_at_peak & (kappa > _SPIKE))
    tied = sum_by(np.unique(design.headings[rows], return_inverse=True)[1], design.counts[rows])
    if design.likelihood.allows_strays and tied.max(initial=0) > max(tied.sum() / 2, 2):
        yield Problem(
            "identical_headings",
            f"The peak has shrunk onto {tied.max():.0f} identical headings, and takes all the "
            "others for strays, so kappa and the direction look far more exact than they are. "
            "Check for a value copied down. If the headings were rounded, give resolution=.",
        )


def _beyond_von_mises(plain: Refit, heavy: Refit, lost: Refit | None, the_t: str) -> Problem:
    if lost is None or heavy.height > lost.height + _LEAST_LEAD:
        return Problem(
            "heavy_tails",
            "The headings have heavy tails: more of them stray far than a von Mises allows, and "
            f"fewer the farther they go. The rest have {heavy.factor / plain.factor:.1f} times the "
            f"kappa that this model reports. Use {the_t}, whose nu would be about "
            f"{heavy.extra:.2g}. Animals that differ in kappa look the same, and for them its "
            "formula needs a group term.",
        )
    remedy = 'Use family="von_mises_uniform".'
    if lost.height < heavy.height + _LEAST_LEAD:
        remedy = (
            "These data cannot tell that from heavy tails. Use "
            'family="von_mises_uniform" if some headings are likely to be unrelated to the '
            'direction, and otherwise family="circular_t".'
        )
    return Problem(
        "uniform_share",
        f"About {lost.extra:.0%} of the headings look uniform, as when an animal is lost or a "
        f"subject guesses. The rest have {lost.factor / plain.factor:.1f} times the kappa that "
        f"this model reports. {remedy}",
    )


def _other_tails(family: str, best: Refit, the_t: str | None, gain: float) -> Problem:
    """For a model that allows for strays already, but not for the kind that there are."""
    better = f"fits the headings better than {family} does, by {gain:.0f} in log likelihood"
    if the_t:
        advice = f"A circular t with a nu of about {best.extra:.2g} {better}. Use {the_t}"
    else:
        share = f"A von Mises with a uniform share of about {best.extra:.0%}"
        advice = f'{share} {better}. Use family="von_mises_uniform"'
    return Problem("other_tails", f"{advice}, and set the two fits side by side with us.compare.")
