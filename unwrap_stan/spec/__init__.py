"""What was asked: formulas, family, links, priors and units, with no table in sight."""
