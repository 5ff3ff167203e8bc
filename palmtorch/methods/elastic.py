"""`elastic`, the default method. It learns nothing, and lets each part of a palm move."""

import math
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from palmtorch.features.detail import redundancy
from palmtorch.features.gabor import gabor_bank, orientations
from palmtorch.features.skin import skin_mask
from palmtorch.methods.base import Method
from palmtorch.methods.fields import Sigma
from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.bits import PLANES, BitGallery, Search, is_blank, pack, probe_weights
from palmtorch_kernels.filtering import correlate
from palmtorch_kernels.resampling import blur, shrink, turn

_REDUCTION = 2  # The filters see nothing that an ROI of half the size lacks.
_FILTER_SIZE = 13
_SEARCHES = {"normal": Search(reach=3, slack=1), "wide": Search(reach=8, slack=1)}
_TURNS = {"normal": (0.0,), "wide": (0.0, -7.0, 7.0)}  # Degrees; the blocks absorb the rest.

# Chance agreement has a mean that grows with the evidence, and a spread that grows with its root.
_EVIDENCE_POWER = 0.75
_LEAST_EVIDENCE = 0.2
_MOST_NATURAL_REDUNDANCY = 2.6
# On textured skin, three of a cell's four bits count; beside a lone crease, fewer do. Two ROIs
# that show little but creases agree more by chance, since palms have similar ones.
_TEXTURED_BITS_A_CELL = 2.9
_TEXTURE_POWER = 4
_LEAST_TEXTURE_WEIGHT = 0.7

_ENCODING_BYTES = 150_000
_WEIGHING_BYTES = 100_000


class Weights(NamedTuple):
    """What an agreement with each of N codes is multiplied by; each is (N,) float32."""

    for_evidence: Tensor
    for_texture: Tensor
    for_redundancy: Tensor


class ElasticGallery(NamedTuple):
    bits: BitGallery
    weights: Weights


class Elastic(Method):
    """The signs of four Gabor responses, matched block by block. Lengths are in ROI pixels."""

    name = "elastic"

    class Settings(Method.Settings):
        search: Literal["normal", "wide"] = "normal"
        frequency: Annotated[float, Field(ge=0.03, le=0.25)] = 0.105
        sigma_across: Sigma = 4.2
        sigma_along: Sigma = 5.5
        lighting_sigma: Annotated[float, Field(ge=2, le=64)] = 10.0
        weak: Annotated[float, Field(ge=0, le=2)] = 0.4

    settings: Settings

    @cached_property
    def _filters(self) -> Tensor:
        given = self.settings
        # Halfway between the grid's axes and diagonals, the four filters are sampled equally well.
        angles = orientations(PLANES) + math.pi / (2 * PLANES)
        envelope = given.sigma_across / _REDUCTION, given.sigma_along / _REDUCTION
        bank = gabor_bank(
            _FILTER_SIZE, angles, given.frequency * _REDUCTION, *envelope, tapered=True
        )
        return bank.real.float().to(self.device)

    def encode(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 -> (N, turns, 32, 32) uint8, the upright code first."""
        return self.in_batches(self._encode, rois, _ENCODING_BYTES)

    def _encode(self, rois: Tensor) -> Tensor:
        images = shrink(rois, _REDUCTION)
        return torch.stack([self._code(turn(images, by)) for by in _TURNS[self.settings.search]], 1)

    def _code(self, images: Tensor) -> Tensor:
        """(N, 64, 64) -> (N, 32, 32)."""
        responses = correlate(self._evenly_lit(images), self._filters, stride=2)
        strengths = responses.abs()
        too_weak = self.settings.weak * strengths.mean((1, 2, 3), keepdim=True)
        strengths *= skin_mask(shrink(images, 2))[:, None]
        return pack(responses > 0, strengths > too_weak)

    def _evenly_lit(self, images: Tensor) -> Tensor:
        """Even contrast keeps the principal lines, which palms share, from drowning the rest."""
        sigma = self.settings.lighting_sigma / _REDUCTION
        relief = images - blur(images, sigma)
        contrast = blur(relief.abs(), sigma)
        return relief.div_(contrast.add_(0.3 * contrast.mean((1, 2), keepdim=True) + 1e-3))

    def prepare(self, templates: Tensor) -> ElasticGallery:
        upright = templates[:, :1]
        return ElasticGallery(BitGallery(upright, _SEARCHES[self.settings.search]), _weigh(upright))

    def distances(self, probes: Tensor, gallery: ElasticGallery) -> Tensor:
        """About 0.1 for the same ROI, 0.4 for different palms, and 0.5 with nothing to compare."""
        agreements = gallery.bits.agreements(probes.flatten(0, 1)[:, None])
        best = agreements.unflatten(0, probes.shape[:2]).amax(1)
        mine, theirs = _weigh(probes[:, :1]), gallery.weights
        best *= torch.maximum(mine.for_evidence[:, None], theirs.for_evidence)
        best *= torch.maximum(mine.for_texture[:, None], theirs.for_texture)
        best *= mine.for_redundancy[:, None]
        best *= theirs.for_redundancy
        return best.div_(-2 * PLANES).add_(0.5).relu_()


def _weigh(codes: Tensor) -> Weights:
    """Weights that keep masked, bare, blurred or banded ROIs from matching falsely more often."""

    def weigh(batch: Tensor) -> Tensor:
        # In float64, so that every device and batch rounds to the same float32.
        planes = probe_weights(batch[:, 0], axis=1).double()
        bits = planes.abs().sum((1, 2, 3))
        evidence = (bits / planes[0].numel()).clamp_min(_LEAST_EVIDENCE)
        texture = bits / (~is_blank(batch)).sum((1, 2, 3)).clamp_min(1) / _TEXTURED_BITS_A_CELL
        repeats = redundancy(planes).clamp_min(2)
        repeats *= (repeats / _MOST_NATURAL_REDUNDANCY).clamp_min(1)
        weights = [
            evidence**-_EVIDENCE_POWER,
            (texture**_TEXTURE_POWER).clamp(_LEAST_TEXTURE_WEIGHT, 1),
            (repeats / 2) ** -0.25,
        ]
        return torch.stack(weights, 1).float()

    return Weights(*map_batches(weigh, codes, _WEIGHING_BYTES).T.contiguous())
