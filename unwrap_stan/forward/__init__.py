"""The model in NumPy: from coefficients to parameters, densities and simulated headings."""
