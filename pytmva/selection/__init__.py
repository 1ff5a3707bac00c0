"""Choosing among methods and options: folds, tuning and paired comparisons."""
