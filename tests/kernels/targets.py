"""Running kernels for hardware that this machine may not have."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

OLDER_PROCESSORS = ["", "+ssse3"]


def _run_in_a_new_process(check, arguments, **environment):
    module = f"tests.kernels.{Path(check.__code__.co_filename).stem}"
    code = f"import {module}; {module}.{check.__name__}(*{arguments!r})"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def run_on_older_processor(features, cache, check, *arguments):
    if features and torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("needs an x86 processor")
    processor = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    _run_in_a_new_process(check, arguments, NUMBA_CACHE_DIR=str(cache), **processor)


def run_in_tritons_interpreter(check, *arguments):
    pytest.importorskip("triton")
    _run_in_a_new_process(check, arguments, TRITON_INTERPRET="1")


def compile_for_sm_90(kernel, signature, constants, cache):
    """Returns the PTX."""
    import triton
    from triton.backends.compiler import GPUTarget

    signature = signature | dict.fromkeys(constants, "constexpr")
    with patch.dict(os.environ, TRITON_CACHE_DIR=str(cache)):
        source = triton.compiler.ASTSource(kernel, signature, constants)
        compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))
    assert "sm_90" in compiled.asm["ptx"]
    assert compiled.asm["cubin"]
    return compiled.asm["ptx"]
