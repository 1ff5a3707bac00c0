"""Transformations of the variables, applied before a predictor sees them."""
