"""A trained model: variables, transformations and a predictor."""
