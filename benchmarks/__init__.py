"""Speed, memory and separation, each beside its peer. Run `python -m benchmarks`."""
