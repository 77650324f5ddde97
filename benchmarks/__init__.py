"""Timings and quality measures, kept apart from the tests. `python -m benchmarks --help` lists them."""
