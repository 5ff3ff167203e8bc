"""Batches that suit the device: within the cache on a CPU, within the free memory on a GPU."""

from collections.abc import Callable, Iterable

import psutil
import torch
from torch import Tensor

_CACHE_BYTES_PER_THREAD = 3 << 20
_GPU_SHARE = 1 / 8
_GPU_MOST_BYTES = 2 << 30  # Larger batches gain nothing.


def free_bytes(device: torch.device) -> int:
    """The memory that new tensors can still take on the device."""
    if device.type != "cuda":
        return psutil.virtual_memory().available
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def batch_size(device: torch.device, bytes_each: int) -> int:
    """How many items to work on at once, if each needs `bytes_each` of working memory."""
    if device.type == "cuda":
        budget = min(int(free_bytes(device) * _GPU_SHARE), _GPU_MOST_BYTES)
    else:
        budget = _CACHE_BYTES_PER_THREAD * torch.get_num_threads()
    return max(1, budget // bytes_each)


def map_batches(
    function: Callable[[Tensor], Tensor],
    items: Tensor,
    bytes_each: int,
    watch: Callable[[range], Iterable[int]] = iter,
) -> Tensor:
    """`function(items)`, computed a batch at a time: (N, ...) -> (N, ...).

    `watch` wraps the loop over the batches, for a progress bar.
    """
    if len(items) <= 1 or len(items) <= (size := batch_size(items.device, bytes_each)):
        return function(items)
    results = items.new_empty(0)
    for start in watch(range(0, len(items), size)):
        result = function(items[start : start + size])
        if start == 0:
            results = result.new_empty((len(items), *result.shape[1:]))
        results[start : start + size] = result
    return results
