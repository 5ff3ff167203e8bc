"""How the CPU kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress

import numba


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Compile at first use, keep the result on disk, and run without the interpreter's lock."""
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # With nowhere to write, every process compiles for itself.
        kernel.enable_caching()
    return kernel


# For the parts of a kernel. They allocate nothing, so they need no reference counts.
inlined = numba.njit(forceinline=True, error_model="numpy", _nrt=False)
