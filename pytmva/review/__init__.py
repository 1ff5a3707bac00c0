"""All that can be said of the methods that were trained on one dataset, as data."""
