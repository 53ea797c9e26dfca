"""Bayesian regression on angles, from formulas to readable Stan programs."""
