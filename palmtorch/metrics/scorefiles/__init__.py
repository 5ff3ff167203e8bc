"""Scores that any system has written as text."""
