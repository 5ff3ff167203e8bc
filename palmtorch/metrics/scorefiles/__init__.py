"""Scores that any system has written as text."""

MAX_PAIRS = 100_000_000
