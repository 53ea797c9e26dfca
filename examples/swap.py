"""When more colours must be remembered, is recall less precise, confused, or lost?

Eight people each reported 500 colours, from displays of one, two, three or six. The data are
from Zhang and Luck (2008), as the R package bmm holds them, in radians. A lure that was not shown
is missing.
"""

import argparse

import pandas as pd

import unwrap_stan as us

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="a CSV file with subID, setsize, response_error and col_lure1-5")
parser.add_argument("figure", nargs="?", default="swap.png")
paths = parser.parse_args()

# The model needs each lure measured from the target, as the response is. The table has the
# response measured from each lure: only so do the colours fall on the display's 24-degree steps.
colours = pd.read_csv(paths.table)
lures = [f"col_lure{number}" for number in range(1, 6)]
errors = colours[["response_error"]].to_numpy()
colours[lures] = us.circular.wrap(errors - colours[lures].to_numpy())

# Errors centre on the target. People differ in precision and guessing, but not in odds of a swap.
model = us.Model(
    "response_error ~ 0",
    "kappa ~ 0 + C(setsize) + (1 | subID)",
    "swap ~ 0 + C(setsize)",
    "guess ~ 0 + C(setsize) + (1 | subID)",
    data=colours,
    family=us.swap(lures),
)
fit = model.fit(seed=1)

shown = ["kappa", "p_target", "p_swap", "p_guess"]
print(model, end="\n\n")
for table in us.conditions(fit, "setsize"), us.contrast(fit, "setsize", reference=2):
    lines = table[table["quantity"].isin(shown)].drop(columns=["unit", "undetermined", "note"])
    print(lines.round(3).to_string(index=False), end="\n\n")

us.plot.effects(fit, "setsize", quantities=shown).savefig(paths.figure, dpi=200)
print(f"The figure is in {paths.figure}")
