"""Do locusts between two swarms head between them, or choose one?

    python examples/locusts.py locusts.csv [FIGURE.png]

The data are from Sayin et al. 2025, by way of the jgraving/unwrap repository: headings, in radians,
of 52 locusts between two virtual swarms that lie at 90 degrees to either side.
"""

import sys

import pandas as pd

import unwrap_stan as us

table = pd.read_csv(sys.argv[1])
by_animal = "1 + (1 | animal_id)"

one = us.Model(f"direction ~ {by_animal}", f"kappa ~ {by_animal}", data=table).fit(seed=1)
two = us.Model(
    *(f"{name} ~ {by_animal}" for name in ("direction", "mu2", "kappa1", "kappa2", "weight")),
    data=table,
    family="bimodal",
).fit(seed=1)

print(us.summary(two, units="degrees").round(2))
fits = {"one mode": one, "two modes": two}
print("Another heading of these locusts:", us.compare(fits).round(1), sep="\n")
print("Another locust:", us.compare(fits, by="animal_id").round(1), sep="\n")

us.plot.check(two, units="degrees").savefig(sys.argv[2] if sys.argv[2:] else "locusts.png")
