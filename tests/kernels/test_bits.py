import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from palmtorch_kernels.bits import BitGallery, definition, pack
from tests.kernels.targets import (
    OLDER_PROCESSORS,
    compile_for_sm_90,
    run_in_tritons_interpreter,
    run_on_older_processor,
)


def random_codes(count, layers=1, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(256, (count, layers, 32, 32), generator=generator).byte()


def naive_agreement(probe, template, reach):
    mine, theirs = (
        np.unpackbits(code[..., None], -1, bitorder="little") for code in (probe, template)
    )
    weights = (2 * mine[..., :4].astype(int) - 1) * mine[..., 4:]
    signs = (2 * theirs[..., :4].astype(int) - 1) * theirs[..., 4:].any(-1, keepdims=True)
    weights = np.pad(weights, [(0, 0), (reach, reach), (reach, reach), (0, 0)])
    results = []
    for down, right in itertools.product(range(-reach, reach + 1), repeat=2):
        total = (weights[:, reach + down :, reach + right :][:, :32, :32] * signs).sum()
        results.append(np.float32(total) / np.float32((32 - abs(down)) * (32 - abs(right))))
    return max(results)


@pytest.mark.parametrize(("reach", "layers"), [(2, 1), (3, 2), (0, 1)])
def test_the_definition_equals_plain_loops(reach, layers, device):
    probes, gallery = random_codes(2, layers), random_codes(2, layers, seed=1)
    found = definition.agreements(probes.to(device), gallery.to(device), reach)
    expected = [[naive_agreement(p, g, reach) for g in gallery.numpy()] for p in probes.numpy()]
    assert found.tolist() == expected


@pytest.mark.parametrize(("reach", "layers"), [(0, 1), (3, 2), (8, 1)])
@settings(max_examples=6)
@given(probes=st.integers(1, 19), templates=st.integers(65, 200), seed=st.integers(0, 99))
def test_the_tuned_version_equals_the_definition(reach, layers, probes, templates, seed, device):
    mine, theirs = random_codes(probes, layers, seed), random_codes(templates, layers, seed + 1)
    found = BitGallery(theirs.to(device), reach).agreements(mine.to(device))
    assert torch.equal(found.cpu(), definition.agreements(mine, theirs, reach))


@pytest.mark.parametrize("gaps", [False, True])
def test_perfect_agreement_and_disagreement_do_not_overflow(gaps, device):
    codes = torch.tensor([0xFF, 0xF0, 0x00], dtype=torch.uint8).view(3, 1, 1, 1)
    codes = codes.repeat(30, 2, 32, 32)
    if gaps:  # One bit short of the most that a byte's sum could be asked to hold.
        codes[..., 0] &= 0x7F
    found = BitGallery(codes.to(device), 3).agreements(codes[:3].to(device)).cpu()
    assert torch.equal(found, definition.agreements(codes[:3], codes, 3))
    assert found[0, 0] > 7.9
    assert not found[2].any()
    assert not found[:, 2].any()


def test_packing_keeps_signs_and_masks():
    signs, counted = torch.rand(2, 5, 3, 32, 32) > 0.5
    weights = definition.probe_weights(pack(signs.float(), counted.float()), axis=1)
    assert torch.equal(weights[:, :3], ((2 * signs - 1) * counted).char())
    assert not weights[:, 3].any()


def test_codes_of_another_shape_never_reach_the_unchecked_kernel():
    with pytest.raises(ValueError, match="cannot meet"):
        BitGallery(random_codes(70), 3).agreements(random_codes(2, layers=2))


def test_kernels_for_different_searches_share_no_cache_file():
    from palmtorch_kernels.bits.cpu import _specialised

    geometries = [(3, 1, 32), (2, 1, 32), (3, 2, 32), (3, 1, 16)]
    indexes = {_specialised(*each)._cache._cache_file._index_path for each in geometries}
    assert len(indexes) == len(geometries)


def check_version(name):
    version = __import__(f"palmtorch_kernels.bits.{name}", fromlist=[name])
    for reach, layers in [(3, 2), (0, 1)][: 1 + (name == "cuda")]:
        probes, gallery = random_codes(2, layers), random_codes(70, layers, seed=1)
        gallery[0] = probes[0] = 0xFF
        probes[0, 0, 16, 16] = 0x7F  # An odd sum above 2,048, which float16 would round.
        found = version.agreements(probes, version.lay_out(gallery), reach)[:, :70]
        assert torch.equal(found, definition.agreements(probes, gallery, reach))


@pytest.mark.parametrize("features", OLDER_PROCESSORS)
def test_older_processors_get_the_same_result(features, tmp_path):
    run_on_older_processor(features, tmp_path, check_version, "cpu")


def test_the_gpu_version_equals_the_definition_in_tritons_interpreter():
    run_in_tritons_interpreter(check_version, "cuda")


@pytest.mark.parametrize(("shifts", "parts"), [(1, 2), (49, 4), (289, 2)])
def test_the_gpu_kernel_compiles_for_sm_90(shifts, parts, tmp_path):
    pytest.importorskip("triton")
    from palmtorch_kernels.bits.cuda import LANES, best_means_kernel

    signature = {"scores": "*fp16", "divisors": "*fp32", "results": "*fp32"}
    signature |= {"part_stride": "i32", "width": "i32"}
    constants = {"shifts": shifts, "parts": parts, "lanes": LANES}
    assert "div.rn.f32" in compile_for_sm_90(best_means_kernel, signature, constants, tmp_path)
