"""The Stan program, and the data and starting values that go with it."""
