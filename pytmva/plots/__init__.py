"""Models and results as people look at them."""
