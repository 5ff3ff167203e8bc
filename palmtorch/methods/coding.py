"""The classic coding methods: a few bits for every fourth pixel, and one shift for the whole palm.

The distance is the lowest share of differing bits in the overlap. Bits that do not lie on skin in
both ROIs count as half a difference, which is what chance gives.
"""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from palmtorch.features.codes import competitive_bits, strongest_phase_bits
from palmtorch.features.gabor import gabor_bank, orientations
from palmtorch.features.skin import CELL_PIXELS, find_skin
from palmtorch.methods.base import Method
from palmtorch.methods.fields import FilterSize, Frequency, Sigma
from palmtorch_kernels.bits import BitGallery, pack
from palmtorch_kernels.filtering import correlate
from palmtorch_kernels.resampling import shrink

Shift = Annotated[int, Field(ge=0, le=8)]

_BYTES_EACH = 250_000


class CodingMethod(Method):
    revision = 2
    needs_veto = True
    planes: ClassVar[int]
    layers: ClassVar[int] = 1

    class Settings(Method.Settings):
        filter_size: FilterSize = 31
        shift: Shift

    settings: Settings

    @abstractmethod
    def _bank(self) -> Tensor:
        """(F, K, K) real filters."""

    @abstractmethod
    def _bits(self, responses: Tensor) -> Tensor:
        """(N, F, 32, 32) -> (N, planes, 32, 32) bool."""

    @cached_property
    def _filters(self) -> Tensor:
        return self._bank().float().to(self.device)

    def encode(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 -> (N, layers, 32, 32) uint8."""
        return self.in_batches(self._encode, rois, _BYTES_EACH)

    def _encode(self, rois: Tensor) -> Tensor:
        images = rois.float() - 128  # Smaller sums round less, and the filters ignore the mean.
        bits = self._bits(correlate(images, self._filters, CELL_PIXELS))
        skin = find_skin(shrink(rois, 2)).mask
        return pack(bits.float().unflatten(1, (self.layers, -1)), skin[:, None, None])

    def prepare(self, templates: Tensor) -> BitGallery:
        return BitGallery(templates, self.settings.shift)

    def distances(self, probes: Tensor, gallery: BitGallery) -> Tensor:
        return (self.planes - gallery.agreements(probes)) / (2 * self.planes)


class PalmCode(CodingMethod):
    """The phase quadrant of one complex Gabor response (Zhang, Kong, You and Wong, 2003)."""

    name = "palmcode"
    planes = 2
    _angles: ClassVar[Tensor] = torch.tensor([math.pi / 4], dtype=torch.float64)

    class Settings(CodingMethod.Settings):
        shift: Shift = 2
        frequency: Frequency = 0.0916
        sigma: Sigma = 5.6179

    settings: Settings

    def _bank(self) -> Tensor:
        given = self.settings
        bank = gabor_bank(
            given.filter_size, self._angles, given.frequency, given.sigma, given.sigma
        )
        return torch.cat([bank.real, bank.imag])

    def _bits(self, responses: Tensor) -> Tensor:
        return strongest_phase_bits(responses)


class FusionCode(PalmCode):
    """The phase quadrant of the strongest of four orientations (Kong and Zhang, 2004)."""

    name = "fusioncode"
    _angles = orientations(4)


class CompCode(CodingMethod):
    """The orientation of the darkest line, of six (Kong and Zhang, 2004)."""

    name = "compcode"
    planes = 3

    class Settings(CodingMethod.Settings):
        shift: Shift = 3
        frequency: Frequency = 0.089
        sigma_across: Sigma = 4.7
        sigma_along: Sigma = 9.4

    settings: Settings

    def _bank(self) -> Tensor:
        given = self.settings
        envelope = given.sigma_across, given.sigma_along
        return gabor_bank(given.filter_size, orientations(6), given.frequency, *envelope).real

    def _bits(self, responses: Tensor) -> Tensor:
        return competitive_bits(responses)


class BOCV(CompCode):
    """The signs of all six of CompCode's responses (Guo, Zhang, Zhang and Zuo, 2009)."""

    name = "bocv"
    planes = 6
    layers = 2

    def _bits(self, responses: Tensor) -> Tensor:
        return responses > 0
