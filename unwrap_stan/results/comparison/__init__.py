"""Leave-one-out cross-validation, and comparison of fits by it."""
