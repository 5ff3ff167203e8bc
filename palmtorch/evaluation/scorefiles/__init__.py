"""Scores as text: ours for pyeer and bob, and anyone's for our metrics."""
