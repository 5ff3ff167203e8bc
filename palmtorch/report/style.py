"""How plots look, whatever the user's own matplotlib settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.font_manager import findfont, get_font

INK, MUTED = "#1b2430", "#66707d"
GENUINE, IMPOSTOR = "#0072b2", "#d55e00"

# Okabe and Ito's colours, which stay distinct to the colour-blind; the dashes do so in grey.
_COLOURS = (GENUINE, IMPOSTOR, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
_DASHES = ("-", (0, (5, 1.5)), (0, (4, 1.2, 1, 1.2)), (0, (1.2, 1.2)))
_FONT = "DejaVu Sans"
_LONGEST_LABEL = 44
_STYLE = {
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "font.family": _FONT,
    "font.size": 8.5,
    "grid.color": "#e4e7eb",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "palmtorch",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


@contextmanager
def plot_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]):
        yield


def line_style(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}


def drawable(label: str) -> str:
    """A name that fits a plot, with an escape such as `\\u638c` where the font has no letter."""
    text = "".join(c if ord(c) in _letters() else ascii(c)[1:-1] for c in label)
    half = _LONGEST_LABEL // 2
    text = text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
    return f" {text}" if text.startswith("_") else text  # A legend would hide it.


@cache
def _letters() -> frozenset[int]:
    return frozenset(get_font(findfont(_FONT)).get_charmap())
