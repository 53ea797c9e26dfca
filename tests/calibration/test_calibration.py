"""The slow tier. Run it with `-m slow -s` to see the figures in docs/validation.md."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from ranks import glm_round, glmm_round, rank_round
from rounds import run_rounds
from scipy import stats
from sweep import run_study

pytestmark = pytest.mark.slow
ROUNDS = 200
STUDIES = 200


def test_the_ranks_of_the_truth_are_uniform():
    p_values = {}
    for make_round in (glm_round, glmm_round):
        rounds = run_rounds(make_round.__name__, partial(rank_round, make_round), ROUNDS)
        ranks = pd.DataFrame(rounds)
        for name, rank in ranks.items():
            # The second test sees a posterior that is too wide or too narrow.
            for view, values in (
                ("rank", rank),
                ("distance from the middle", np.abs(2 * rank - 1)),
            ):
                p_values[make_round.__name__, name, view] = stats.kstest(values, "uniform").pvalue
    p_values = pd.Series(p_values)
    print(f"\n{len(p_values)} tests; the least p-values:\n{p_values.nsmallest(3)}")
    assert p_values.min() > 0.01 / len(p_values)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    rows = pd.concat(run_rounds("sweep", run_study, STUDIES))
    rows.to_csv(path := tmp_path_factory.mktemp("sweep") / "rows.csv")
    print(f"\nEach study's results are in {path}")
    return rows


def test_nearly_every_study_converges(sweep):
    studies = sweep.groupby("seed")
    converged = (studies.r_hat.max() <= 1.01) & (studies.ess_bulk.min() > 400)
    print(
        f"\n{converged.sum()} of {STUDIES} converged: {dict(studies.kind.first().value_counts())}"
    )
    assert converged.mean() >= 0.97


def test_intervals_cover_the_truth_at_their_stated_rate(sweep):
    judged = sweep[sweep.truth.notna() & ~sweep.is_zero]
    by_variable = judged.groupby(judged.index.str.split("[").str[0]).covered.agg(["mean", "size"])
    print(f"\n{judged.covered.mean():.1%} of {len(judged)} intervals cover\n{by_variable}")
    assert 0.92 <= judged.covered.mean() <= 0.98


def test_a_true_zero_gets_a_low_upper_limit(sweep):
    # A posterior that piles up at zero is near half-normal, whose upper limit is 2.8 times its
    # mean. One that has left zero behind has a ratio near 1.
    zeros = sweep[sweep.is_zero]
    reaches_zero = zeros.upper > 1.8 * zeros["mean"]
    # Uniform headings give a resultant near 0.9 / sqrt(n), and 3 / sqrt(n) once in 8,000 studies.
    limits = sweep.groupby("seed").uniform_limit.first().dropna()
    print(
        f"\n{reaches_zero.sum()} of {len(zeros)} zero SDs; uniform limits up to {limits.max():.2f}"
    )
    assert reaches_zero.mean() >= 0.92
    assert limits.max() < 4


def test_no_fit_is_far_from_the_truth_without_a_warning(sweep):
    unwarned = sweep[(sweep.problems == "") & ~sweep.is_zero]
    print(f"\nThe worst miss without a warning is {unwarned.miss.max():.1f} posterior SDs")
    assert unwarned.miss.max() < 5


def test_healthy_studies_seldom_raise_an_alarm(sweep):
    alarms = sweep[sweep.is_clear].groupby("seed").problems.first()
    print(
        f"\n{(alarms != '').sum()} of {len(alarms)} raised an alarm: {list(alarms[alarms != ''])}"
    )
    assert (alarms != "").mean() < 0.05
