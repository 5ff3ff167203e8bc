"""The processes that share an evaluation under torchrun."""

import atexit
import os
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from palmtorch.devices import resolve_device

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among `size` of them, and the device that it computes on."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: str | torch.device) -> Self:
        """Under torchrun, every process must do this and then make the same calls."""
        chosen = resolve_device(device)
        if not dist.is_available() or not dist.is_torchelastic_launched():
            return cls(chosen)
        if chosen.type == "cuda":
            chosen = resolve_device(f"cuda:{os.environ['LOCAL_RANK']}")
            torch.cuda.set_device(chosen)
        if not dist.is_initialized():
            dist.init_process_group("nccl" if chosen.type == "cuda" else "gloo")
            atexit.register(dist.destroy_process_group)
        return cls(chosen, dist.get_rank(), dist.get_world_size())

    @property
    def cores(self) -> int:
        """This process's share of its machine. torchrun gives torch one thread unless told more."""
        if self.size == 1:
            return torch.get_num_threads()
        share = (os.cpu_count() or 1) // int(os.environ["LOCAL_WORLD_SIZE"])
        return max(torch.get_num_threads(), share)

    def gather(self, mine: T) -> list[T]:
        """What each process brings, in the order of their ranks."""
        if self.size == 1:
            return [mine]
        brought: list[Any] = [None] * self.size
        dist.all_gather_object(brought, mine)
        return brought

    def from_first(self, tensor: Tensor) -> Tensor:
        """The first process's version of a tensor that each has computed, rounding and all."""
        if self.size > 1:
            tensor = tensor.contiguous()
            dist.broadcast(tensor, src=0)
        return tensor
