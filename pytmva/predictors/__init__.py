"""Fitted, immutable functions from variables to scores."""
