"""A compiled program's log likelihood, as what turning `prior_only` off adds to its density."""

import numpy as np

from unwrap_stan import backend
from unwrap_stan.codegen.inits import starting_values


def stan_likelihood(model):
    """A few draws of every variable at full precision, and the log likelihood at each."""
    source, data = backend.Source(model.stan_code), model.stan_data
    executable = backend.compile_program(source, progress=False)
    inits = [starting_values(model._design, model._pilot, np.random.default_rng(0))]
    options = {"seed": 1, "chains": 1, "draws": 12, "warmup": 30, "thin": 2, "sig_figs": 18}
    run = backend.sample(executable, data, inits, progress=False, max_treedepth=5, **options)
    draws = [{name: values[0, i] for name, values in run.variables.items()} for i in range(6)]
    on, off = (backend.log_prob(executable, data | {"prior_only": f}, draws) for f in (1, 0))
    assert np.ptp(off - on) > 0.1
    return draws, off - on
