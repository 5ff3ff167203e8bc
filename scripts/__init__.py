"""Benchmarks and maintenance. Run each from the checkout as `python -m scripts.NAME`."""
