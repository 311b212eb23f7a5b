"""Time and memory of every feature at three library sizes: `python -m benchmarks.performance`."""
