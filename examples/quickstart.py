"""Does a cue turn the animals, or tighten their headings? A simulated study, from table to figure.

Usage: python examples/quickstart.py [figure.png]
"""

import sys

import pandas as pd

import unwrap_stan as us

formulas = "heading ~ cue + (1 + cue | animal)", "kappa ~ cue + (1 | animal)"

# Twelve animals, with ten trials without the cue and ten with it. Your table goes here.
trials = pd.DataFrame(
    {"animal": animal, "cue": cue} for animal in range(1, 13) for cue in (0, 1) for _ in range(10)
)
truth = {
    "b_mu[Intercept]": 340,
    "b_mu[cue]": 70,
    "b_kappa[Intercept]": 3,
    "b_kappa[cue]": 5,
    "sd_mu_animal[Intercept]": 25,
    "sd_mu_animal[cue]": 15,
    "sd_kappa_animal[Intercept]": 1,
}
table = us.Model(*formulas, data=trials, units="degrees").simulate(truth, seed=1)

fit = us.Model(*formulas, data=table, units="degrees").fit(seed=1)
print(us.summary(fit).round(2).to_string(), end="\n\n")
print(us.contrast(fit, "cue").round(2).to_string(index=False))

path = sys.argv[1] if len(sys.argv) > 1 else "quickstart.png"
us.plot.check(fit, by="cue", compass=True).savefig(path, dpi=120)
print(f"\nThe figure is in {path}")
