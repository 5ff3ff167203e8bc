"""The bit matcher that all coding methods share. `definition` says what it computes."""

from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from torch import Tensor

from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.bits import definition
from palmtorch_kernels.bits.definition import PLANES, counted_bits, is_blank, pack, probe_weights

# So few pairs take the definition about a millisecond, and loading a compiler half a second.
_FEW_PAIRS = 64


class BitGallery:
    """Codes (G, layers, 32, 32), matched within `reach` cells by their device's fastest version."""

    def __init__(self, codes: Tensor, reach: int) -> None:
        self.codes = codes
        self.reach = reach

    @cached_property
    def _tuned(self) -> tuple[ModuleType, Tensor] | None:
        kind = self.codes.device.type
        if kind == "cpu" or (kind == "cuda" and find_spec("triton")):  # Windows has no Triton.
            version = import_module(f"{__name__}.{kind}")
            return version, version.lay_out(self.codes)
        return None

    def agreements(self, probes: Tensor) -> Tensor:
        """(P, layers, 32, 32) -> (P, G) float32; higher is more alike."""
        if probes.shape[1:] != self.codes.shape[1:] or probes.dtype != self.codes.dtype:
            raise ValueError(f"Codes of {probes.shape} cannot meet codes of {self.codes.shape}")
        if len(probes) * len(self.codes) > _FEW_PAIRS and self._tuned:
            version, laid_out = self._tuned
            return version.agreements(probes, laid_out, self.reach)[:, : len(self.codes)]
        bytes_each = 8 * (2 * self.reach + 1) ** 2 * (len(self.codes) + 4096)
        return map_batches(
            lambda batch: definition.agreements(batch, self.codes, self.reach), probes, bytes_each
        )
