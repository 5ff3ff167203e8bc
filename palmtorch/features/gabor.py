"""Gabor filter banks, in float64 on the CPU.

x runs to the right and y down. A filter at angle θ oscillates along x' = x cos θ + y sin θ, so it
answers to creases that run along y' = −x sin θ + y cos θ. Frequencies are in cycles a pixel.
"""

import math

import torch
from torch import Tensor


def orientations(count: int) -> Tensor:
    """(count,) angles, evenly spread over half a turn."""
    return torch.arange(count, dtype=torch.float64) * math.pi / count


def gabor_bank(
    size: int, angles: Tensor, frequency: float, across: float, along: float, tapered: bool = False
) -> Tensor:
    """Complex filters with zero mean: (len(angles), size, size).

    `across` and `along` are the envelope's standard deviations, relative to a crease. The mean is
    taken off evenly or, if `tapered`, in the envelope's shape, which lets less shading through.
    """
    offsets = torch.arange(size, dtype=torch.float64) - size // 2
    y, x = offsets[:, None], offsets
    cos, sin = angles.cos()[:, None, None], angles.sin()[:, None, None]
    u, v = x * cos + y * sin, y * cos - x * sin
    envelope = torch.exp(-0.5 * ((u / across) ** 2 + (v / along) ** 2))
    filters = envelope * torch.exp(2j * math.pi * frequency * u)
    shape = envelope / envelope.mean((1, 2), keepdim=True) if tapered else 1
    return filters - shape * filters.mean((1, 2), keepdim=True)


def manjunath_ma_bank(size: int, scales: int, directions: int, low: float, high: float) -> Tensor:
    """Filters whose half-peak contours touch, from frequency `high` down to `low`.

    (scales · directions, size, size), the finest scale first.
    """
    ratio = (high / low) ** (1 / (scales - 1))
    half_peak = 2 * math.log(2)
    sigma_u = (ratio - 1) * high / ((ratio + 1) * math.sqrt(half_peak))
    sigma_v = math.tan(math.pi / (2 * directions)) * math.sqrt(high**2 / half_peak - sigma_u**2)
    across, along = 1 / (2 * math.pi * sigma_u), 1 / (2 * math.pi * sigma_v)
    angles = orientations(directions)
    banks = [
        gabor_bank(size, angles, high / stretch, across * stretch, along * stretch) / stretch
        for stretch in (ratio**scale for scale in range(scales))
    ]
    return torch.cat(banks) / (2 * math.pi * across * along)


def round_gabor_factors(
    size: int, directions: int, frequency: float, sigma: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The real part of a bank with a round envelope, as the factors that `Winners` takes.

    cos(a + b) = cos a cos b − sin a sin b gives two outer products a filter. The angles θ and
    π − θ share them with one sign changed, and a last, flat product removes each filter's mean.
    """
    offsets = torch.arange(size, dtype=torch.float64) - size // 2
    envelope = torch.exp(-0.5 * (offsets / sigma) ** 2)
    phases = 2 * math.pi * frequency * offsets
    columns: list[Tensor] = []
    rows: list[Tensor] = []
    mixing = torch.zeros(directions, directions + 1, dtype=torch.float64)
    for number, angle in enumerate(orientations(directions)[: directions // 2 + 1]):
        down, right = phases * angle.sin(), phases * angle.cos()
        mixing[[number, -number], len(rows)] = 1
        columns.append(envelope * down.cos())
        rows.append(envelope * right.cos())
        if 0 < 2 * number < directions:
            mixing[number, len(rows)], mixing[-number, len(rows)] = -1, 1
            columns.append(envelope * down.sin())
            rows.append(envelope * right.sin())
    means = torch.stack(columns).mean(1) * torch.stack(rows).mean(1)
    mixing[:, -1] = -mixing[:, :-1] @ means
    flat = torch.ones_like(offsets)
    return torch.stack([*columns, flat]), torch.stack([*rows, flat]), mixing
