"""Writes the Stan programs that are kept in examples/programs/. It needs no compiler."""

from pathlib import Path

import numpy as np
import pandas as pd

import unwrap_stan as us


def models() -> dict[str, us.Model]:
    # The table sets only the priors' numbers, which are data and show in the comments.
    beetle, lit, trial = np.indices((10, 2, 10)).reshape(3, -1)
    heading = 130 + 75 * lit + 40 * np.sin(beetle * (1 + lit)) + (38 - 12 * lit) * np.sin(trial)
    table = pd.DataFrame(
        {"Heading": heading, "light": np.where(lit, "on", "off"), "Beetle": beetle}
    )
    formulas = {
        "von_mises": ["Heading ~ 1"],
        "glm": ["Heading ~ light", "kappa ~ light"],
        "glmm": ["Heading ~ light + (1 + light | Beetle)", "kappa ~ light + (1 | Beetle)"],
    }
    return {name: us.Model(*own, data=table, units="degrees") for name, own in formulas.items()}


if __name__ == "__main__":
    for name, model in models().items():
        (Path(__file__).with_name("programs") / f"{name}.stan").write_text(model.stan_code)
