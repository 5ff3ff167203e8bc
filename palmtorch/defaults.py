"""Defaults that the command line shows without importing anything heavy."""

DEFAULT_FMR = 1e-6
