"""How the CPU kernels are compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numba

# Numba notices a change only in a kernel's own file, and would run old helpers and constants.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Compile at first use, keep the result on disk, and run without the interpreter's lock."""
    # Numba numbers the cached versions of one name, and lists a number before it fills it. A crash
    # or a second process could leave another version there, so each set of constants gets a name.
    constants = [_SOURCES, *(it.cell_contents for it in function.__closure__ or ())]
    function.__qualname__ += "".join(f"_{constant}" for constant in constants)
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # With nowhere to write, every process compiles for itself.
        kernel.enable_caching()
    return kernel


# For the parts of a kernel. They allocate nothing, so they need no reference counts.
inlined = numba.njit(forceinline=True, error_model="numpy", _nrt=False)
