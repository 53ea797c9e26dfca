"""Running the sampler on a model, and again where the first run falls short."""
