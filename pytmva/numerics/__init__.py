"""Weighted statistics, binning and vector instructions."""
