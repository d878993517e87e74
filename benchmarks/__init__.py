"""Scripts that print the figures of docs/. Run each alone, as `python -m benchmarks.NAME`."""
