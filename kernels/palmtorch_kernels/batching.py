"""Batches that suit the device: within the cache on a CPU, within the free memory on a GPU."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import psutil
import torch
from torch import Tensor

from palmtorch_kernels.precision import full_precision

_CACHE_BYTES_PER_THREAD = 12 << 20
_LARGEST_REUSED_BYTES = 31 << 20
_CPU_TILE_SCORES = 1 << 20
_CPU_TILE_LEAST_ROWS = 128  # Fewer would spend their time reading the gallery.
_COPIES_OF_A_TILE = 16  # Room for a method's temporaries, and for sorting.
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


def large_empty(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """`torch.empty`, but in huge pages on the CPU: NumPy asks for them, and they fill faster."""
    if device.type != "cpu" or not all(shape):
        return torch.empty(shape, dtype=dtype, device=device)
    memory = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
    return torch.from_numpy(memory).view(dtype).view(shape)


@full_precision()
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
    # Once glibc has freed a block this large, it keeps smaller ones for the next batch. Otherwise
    # it returns them to the system each time, and faulting them back in can double the time.
    torch.empty(_LARGEST_REUSED_BYTES, dtype=torch.uint8)
    results = items.new_empty(0)
    for start in watch(range(0, len(items), size)):
        result = function(items[start : start + size])
        if start == 0:
            results = large_empty((len(items), *result.shape[1:]), result.dtype, result.device)
        results[start : start + size] = result
    return results


def tile_rows(device: torch.device, columns: int) -> int:
    """The rows in a tile of float32 distances.

    On the CPU the number of threads plays no part, so that every process cuts the same tiles.
    """
    if device.type == "cuda":
        return batch_size(device, _COPIES_OF_A_TILE * 4 * columns)
    fitting = free_bytes(device) // (_COPIES_OF_A_TILE * 4 * columns)
    return max(1, min(fitting, max(_CPU_TILE_SCORES // columns, _CPU_TILE_LEAST_ROWS)))
