import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from palmtorch_kernels.bits import BitGallery, Search, definition, pack

ELASTIC, WHOLE_CODE = Search(3, slack=1), Search(3, by_overlap=True)


def random_codes(count, layers=1, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(256, (count, layers, 32, 32), generator=generator).byte()


def naive_agreement(probe, template, search):
    mine, theirs = (
        np.unpackbits(code[..., None], -1, bitorder="little") for code in (probe, template)
    )
    weights = (2 * mine[..., :4].astype(int) - 1) * mine[..., 4:]
    signs = (2 * theirs[..., :4].astype(int) - 1) * theirs[..., 4:].any(-1, keepdims=True)
    reach, slack = search.reach, search.slack
    weights = np.pad(weights, [(0, 0), (reach, reach), (reach, reach), (0, 0)])

    def block(y, x, down, right):
        moved = weights[:, reach + y + down :, reach + x + right :][:, :8, :8]
        return (moved * signs[:, y : y + 8, x : x + 8]).sum()

    results = []
    for down, right in itertools.product(range(slack - reach, reach - slack + 1), repeat=2):
        strays = list(itertools.product(range(-slack, slack + 1), repeat=2))
        total = sum(
            max(block(y, x, down + dy, right + dx) for dy, dx in strays)
            for y, x in itertools.product(range(0, 32, 8), repeat=2)
        )
        cells = (32 - abs(down)) * (32 - abs(right)) if search.by_overlap else 1024
        results.append(np.float32(total) / np.float32(cells))
    return max(results)


@pytest.mark.parametrize(("search", "layers"), [(ELASTIC, 1), (WHOLE_CODE, 2), (Search(0), 1)])
def test_the_definition_equals_plain_loops(search, layers, device):
    probes, gallery = random_codes(2, layers), random_codes(2, layers, seed=1)
    found = definition.agreements(probes.to(device), gallery.to(device), search)
    expected = [[naive_agreement(p, g, search) for g in gallery.numpy()] for p in probes.numpy()]
    assert found.tolist() == expected


@pytest.mark.parametrize(("search", "layers"), [(ELASTIC, 1), (WHOLE_CODE, 2), (Search(8, 1), 1)])
@settings(max_examples=6)
@given(probes=st.integers(1, 19), templates=st.integers(65, 200), seed=st.integers(0, 99))
def test_the_tuned_version_equals_the_definition(search, layers, probes, templates, seed, device):
    mine, theirs = random_codes(probes, layers, seed), random_codes(templates, layers, seed + 1)
    found = BitGallery(theirs.to(device), search).agreements(mine.to(device))
    assert torch.equal(found.cpu(), definition.agreements(mine, theirs, search))


@pytest.mark.parametrize("gaps", [False, True])
def test_perfect_agreement_and_disagreement_do_not_overflow(gaps, device):
    codes = torch.tensor([0xFF, 0xF0, 0x00], dtype=torch.uint8).view(3, 1, 1, 1)
    codes = codes.repeat(30, 1, 32, 32)
    if gaps:  # One bit short of the most that a byte's sum could be asked to hold.
        codes[:, :, ::4, ::8] &= 0x7F
    found = BitGallery(codes.to(device), ELASTIC).agreements(codes[:3].to(device)).cpu()
    assert torch.equal(found, definition.agreements(codes[:3], codes, ELASTIC))
    assert found[0, 0] > 3.9
    assert not found[2].any()
    assert not found[:, 2].any()


def test_packing_keeps_signs_and_masks():
    signs, counted = torch.rand(2, 5, 3, 32, 32) > 0.5
    weights = definition.probe_weights(pack(signs, counted), axis=1)
    assert torch.equal(weights[:, :3], ((2 * signs - 1) * counted).char())
    assert not weights[:, 3].any()


def test_codes_of_another_shape_never_reach_the_unchecked_kernel():
    with pytest.raises(ValueError, match="cannot meet"):
        BitGallery(random_codes(70), ELASTIC).agreements(random_codes(2, layers=2))


def test_kernels_for_different_searches_share_no_cache_file():
    from palmtorch_kernels.bits.cpu import _specialised

    geometries = [(3, 1, 1, 4), (3, 0, 1, 4), (2, 0, 1, 4), (3, 0, 2, 4), (3, 1, 1, 2)]
    indexes = {_specialised(*each)._cache._cache_file._index_path for each in geometries}
    assert len(indexes) == len(geometries)


def check_version(name):
    version = __import__(f"palmtorch_kernels.bits.{name}", fromlist=[name])
    for search, layers in [(ELASTIC, 1), (WHOLE_CODE, 2)][: 1 + (name == "cuda")]:
        probes, gallery = random_codes(2, layers), random_codes(70, layers, seed=1)
        gallery[0] = probes[0] = 0xFF
        found = version.agreements(probes, version.lay_out(gallery), search)[:, :70]
        assert torch.equal(found, definition.agreements(probes, gallery, search))


def check_in_a_new_process(version, **environment):
    code = f"from tests.kernels.test_bits import check_version; check_version('{version}')"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("features", ["", "+ssse3"])
def test_older_processors_get_the_same_result(features, tmp_path):
    if features and torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("needs an x86 processor")
    processor = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    check_in_a_new_process("cpu", NUMBA_CACHE_DIR=str(tmp_path), **processor)


def test_the_gpu_version_equals_the_definition_in_tritons_interpreter():
    pytest.importorskip("triton")
    check_in_a_new_process("cuda", TRITON_INTERPRET="1")


@pytest.mark.parametrize(("side", "window"), [(7, 3), (7, 1), (17, 3)])
def test_the_gpu_kernel_compiles_for_sm_90(side, window, tmp_path, monkeypatch):
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    from palmtorch_kernels.bits.cuda import LANES, best_sums_kernel

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    constants = {"side": side, "window": window, "blocks": 16, "lanes": LANES}
    signature = {"scores": "*fp16", "divisors": "*fp32", "results": "*fp32"}
    signature |= {"block_stride": "i32", "width": "i32"} | dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(best_sums_kernel, signature, constants)
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))
    assert "sm_90" in compiled.asm["ptx"]
    assert "div.rn.f32" in compiled.asm["ptx"]
    assert compiled.asm["cubin"]
