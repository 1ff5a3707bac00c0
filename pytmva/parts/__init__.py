"""Predictors that are made of other models: boosted ones, categories and folds."""
