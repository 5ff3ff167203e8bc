"""The classic codes: Gabor responses (N, F, 32, 32) -> bit planes (N, planes, 32, 32) bool."""

import torch
from torch import Tensor

from palmtorch_kernels.filtering import index_of_lowest


def competitive_bits(responses: Tensor) -> Tensor:
    """The lowest of six responses, as three bits whose Hamming distance is the angular distance.

    The six orientations become 000, 001, 011, 111, 110 and 100.
    """
    winner = index_of_lowest(responses.transpose(0, 1))
    return torch.stack([(winner > plane) & (winner <= plane + 3) for plane in range(3)], 1)


def strongest_phase_bits(responses: Tensor) -> Tensor:
    """The phase quadrant of the strongest complex response. Imaginary parts follow all real."""
    parts = responses.unflatten(1, (2, -1))
    strongest = index_of_lowest(-parts.square().sum(1).transpose(0, 1)).long()
    return torch.take_along_dim(parts, strongest[:, None, None], 2)[:, :, 0] > 0
