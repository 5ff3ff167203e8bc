"""A code's cells as the indexes that a byte shuffle takes."""

from numpy.typing import NDArray

from palmtorch_kernels.compiling import inlined
from palmtorch_kernels.simd import LOOKS_UP_ZERO


@inlined
def fill_patterns(padded: NDArray, code: NDArray, margin: int) -> None:
    """Write an (S, S) code into the int8 array, `margin` cells from its top and its left."""
    for y in range(len(code)):
        row = padded[y + margin, margin:]
        for x in range(len(code)):
            row[x] = code[y, x] & 15 if code[y, x] > 15 else -LOOKS_UP_ZERO
