"""Rates as people read them."""

import math


def percent(rate: float | None) -> str:
    """A rate for people, with three digits of its distance from 0 or 100%; `-` if it is unknown."""
    if rate is None:
        return "-"
    if rate in (0, 1):
        return f"{rate:.0%}"
    decimals = 2 - math.floor(math.log10(100 * min(rate, 1 - rate)))
    return f"{rate:.{min(decimals, 6)}%}"
