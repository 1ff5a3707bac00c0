"""Estimating densities in many variables, and tuning the methods that are local in them."""
