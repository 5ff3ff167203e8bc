"""Any torch module that maps ROIs to embeddings, as a method."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from palmtorch.methods.base import Method
from palmtorch_kernels.distances import Metric, VectorGallery


class Embedding(Method):
    """A module that takes (N, 1, 128, 128) float32 from 0 to 1, and gives one vector an ROI.

    The module is moved to the device and runs in evaluation mode. It is never trained.
    """

    class Settings(Method.Settings):
        distance: Metric = "cosine"

    settings: Settings

    def __init__(
        self, module: nn.Module, device: str | torch.device = "auto", /, **settings: Any
    ) -> None:
        self.name = type(module).__name__
        super().__init__(device, **settings)
        self.module = module.to(self.device)

    @torch.no_grad()
    def encode(self, rois: Tensor) -> Tensor:
        # A network's own needs are unknown: these make batches of tens on a CPU, hundreds on a GPU.
        bytes_each = 100_000 if self.device.type == "cpu" else 8_000_000
        modes = {part: part.training for part in self.module.modules()}
        self.module.eval()
        try:
            return self.in_batches(self._embed, rois, bytes_each)
        finally:  # The caller may be in the middle of training it.
            for part, was_training in modes.items():
                part.training = was_training

    def _embed(self, rois: Tensor) -> Tensor:
        return self.module(rois[:, None] / 255).flatten(1).float()

    def prepare(self, templates: Tensor) -> VectorGallery:
        return VectorGallery(templates, self.settings.distance)

    def distances(self, probes: Tensor, gallery: VectorGallery) -> Tensor:
        return gallery.distances(probes)

    def state(self) -> dict[str, Tensor]:
        return dict(self.module.state_dict())

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self.module.load_state_dict(state)
