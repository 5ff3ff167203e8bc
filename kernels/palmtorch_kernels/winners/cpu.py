"""`Winners` on the CPU, an image at a time, so that all its planes stay in the nearest caches.

The matrices are too small for a BLAS to run at speed, and most are banded, which it cannot use.
"""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from palmtorch_kernels.batching import large_empty
from palmtorch_kernels.compiling import compiled, inlined
from palmtorch_kernels.simd import FLOAT_LANES, add_scaled, load, store, zeros_like
from palmtorch_kernels.threads import parallel_for

_ROWS = 6  # Twelve of AVX2's sixteen registers hold their sums.


def winners(
    images: Tensor,
    reduction: Tensor,
    columns: Tensor,
    rows: Tensor,
    mixing: Tensor,
    handicaps: Tensor,
) -> Tensor:
    side = len(reduction)
    results = large_empty((len(images), side, side), torch.float32, images.device)
    left = [F.pad(matrices, [0, 0, 0, -side % _ROWS]) for matrices in (reduction[None], columns)]
    right = [F.pad(matrices.mT, [0, -side % FLOAT_LANES]) for matrices in (reduction, rows)]
    parts = [*left, *map(_bands, left), *right, mixing, handicaps]
    pixels, *constants = (part.contiguous().numpy() for part in (images, *parts))
    found = results.numpy()
    parallel_for(lambda a, b: _winners(found[a:b], pixels[a:b], *constants), len(pixels))
    return results


def _bands(matrices: Tensor) -> Tensor:
    """(T, I, K) -> (T, I / 6, 2): the range of columns in which each six rows are not zero."""
    used = matrices.unflatten(1, (-1, _ROWS)).ne(0).any(2).int()
    return torch.stack([used.argmax(2), used.shape[2] - used.flip(2).argmax(2)], 2)


@inlined
def _multiply(product: NDArray, left: NDArray, right: NDArray, bands: NDArray) -> None:
    """`left @ right`, six rows at a time; `right` and `product` are whole vectors wide."""
    width = right.shape[1]
    for band in range(len(bands)):
        six = left[band * _ROWS :]
        for start in range(0, width, FLOAT_LANES):
            a = b = c = d = e = f = zeros_like(right)
            for step in range(np.uintp(bands[band, 0]), np.uintp(bands[band, 1])):
                values = load(right, np.intp(step) * width + start)
                a, b = add_scaled(a, values, six[0, step]), add_scaled(b, values, six[1, step])
                c, d = add_scaled(c, values, six[2, step]), add_scaled(d, values, six[3, step])
                e, f = add_scaled(e, values, six[4, step]), add_scaled(f, values, six[5, step])
            for row, total in enumerate((a, b, c, d, e, f)):
                store(product, (band * _ROWS + row) * width + start, total)


@compiled
def _winners(
    results: NDArray,
    images: NDArray,
    reduce_down: NDArray,
    filter_down: NDArray,
    reduce_bands: NDArray,
    filter_bands: NDArray,
    reduce_across: NDArray,
    filter_across: NDArray,
    mixing: NDArray,
    handicaps: NDArray,
) -> None:
    size, (terms, height, side), width = images.shape[1], filter_down.shape, reduce_across.shape[1]
    image = np.zeros((size, size + -size % FLOAT_LANES), np.float32)
    short = np.empty((height, image.shape[1]), np.float32)
    reduced, across = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    planes = np.empty((terms, height, width), np.float32)
    response = np.empty(height * width, np.float32)
    lowest, winner = np.empty_like(response), np.zeros_like(response)
    whole_size, whole_side = np.zeros_like(reduce_bands[0]), np.zeros_like(reduce_bands[0])
    whole_size[:, 1], whole_side[:, 1] = size, side

    for number in range(len(images)):
        for y in range(size):
            for x in range(size):
                image[y, x] = images[number, y, x]
        _multiply(short, reduce_down[0], image, reduce_bands[0])
        _multiply(reduced, short, reduce_across, whole_size)
        for term in range(terms):
            _multiply(across, reduced, filter_across[term], whole_side)
            _multiply(planes[term], filter_down[term], across, filter_bands[term])

        lowest[:] = np.inf
        for candidate in range(len(mixing)):
            _mix(response, planes, mixing[candidate])
            _keep_lower(lowest, winner, response, handicaps[candidate], candidate)
        for y in range(side):
            for x in range(side):
                results[number, y, x] = winner[np.uintp(y * width + x)]


@inlined
def _mix(response: NDArray, planes: NDArray, shares: NDArray) -> None:
    response[:] = 0
    for term, share in enumerate(shares):
        for start in range(0, len(response) if share else 0, FLOAT_LANES):
            values = load(planes, term * len(response) + start)
            store(response, start, add_scaled(load(response, start), values, share))


@inlined
def _keep_lower(
    lowest: NDArray, winner: NDArray, response: NDArray, handicap: float, candidate: int
) -> None:
    for at in range(len(response)):
        value, best, holder = response[at] + handicap, lowest[at], winner[at]
        lowest[at] = value if value < best else best
        winner[at] = np.float32(candidate) if value < best else holder
