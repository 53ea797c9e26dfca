"""A quick penalised fit, which gives the sampler its starting points and its aids."""
