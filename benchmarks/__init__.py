"""Benchmarks of answers, speed and memory. Run `python -m benchmarks --help`."""
