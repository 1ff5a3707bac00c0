"""The engine that trains dense networks."""
