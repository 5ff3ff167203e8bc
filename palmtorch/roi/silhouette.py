"""Border tracing: the shapes in an image that might be a hand."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from palmtorch.data.images import Grey
from palmtorch.roi.frame import PictureArea, find_frame, padding_level
from palmtorch.roi.geometry import Axes, as_complex, sample_square
from palmtorch.roi.segmentation import Tones, segmentations

BACKGROUND, UNSEEN, SKIN = 0, 128, 255

_WORKING_PIXELS = 384 * 288
_MIN_AREA = 0.005  # of the image
_MIN_EDGE = 0.3  # of the scene's contrast
_MIN_DISTINCTNESS = 2.5  # standard deviations of the palm's level
_PALM_GRID = np.add.outer(np.linspace(-0.5, 0.5, 12), np.linspace(-0.5j, 0.5j, 12))
_MAX_CONTACT = 0.6  # of the picture's edge


@dataclass(frozen=True)
class Silhouette:
    """A large shape at one threshold. Points are in the pixels of the whole image."""

    outline: NDArray[np.complex128]
    holes: list[NDArray[np.complex128]]
    centre: complex  # of the largest circle that fits inside
    radius: float
    tones: Tones
    grey: Grey  # the reduced image, evenly lit if its background is light
    frame: PictureArea
    mask: Grey  # SKIN, BACKGROUND or UNSEEN for each of its pixels
    reduction: int

    @property
    def coverage(self) -> float:
        """The part of the picture that the shape fills."""
        return float(np.count_nonzero(self.mask == SKIN) / np.count_nonzero(self.frame.picture))

    def view(self, square: Axes, size: int) -> Grey:
        """The unit square of the axes as (size, size) of SKIN, BACKGROUND and UNSEEN."""
        matrix = self._reduced(square).pixel_map(size)
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(self.mask, matrix, (size, size), flags=flags, borderValue=(UNSEEN,))
        return np.asarray(view, np.uint8)

    def sample(self, square: Axes, size: int) -> Grey:
        """The unit square of the axes as (size, size) grey levels."""
        return sample_square(self.grey, self._reduced(square), size)

    def _reduced(self, axes: Axes) -> Axes:
        origin = axes.origin - _first_pixel(self.reduction)
        return Axes(origin / self.reduction, axes.unit / self.reduction)

    def steps_to_edge(self, start: complex, step: complex) -> float | None:
        """How many steps lead from `start` out of the shape; None if the image ends first."""
        ray = (self.outline - start) * (1 / step)
        above = ray.imag > 0
        crossings = ray.real[1:][above[1:] != above[:-1]].tolist()
        if above[0] != above[-1]:
            crossings.append(ray[0].real)
        steps = min((crossing for crossing in crossings if crossing > 0), default=None)
        return None if steps is None or self.at_frame(start + steps * step) else steps

    def stands_out(self, centre: complex, radius: float) -> bool:
        """Whether the outline around a palm is an edge, well above the palm's own variation.

        Some threshold cuts almost any shape out of a texture, but gives it no such edge.
        """
        points, steps = self.steps_across(self.outline, 0.07 * radius, every=4)
        near = (np.abs(points - centre) < 2 * radius) & ~self.at_frame(points)
        if not near.any():
            return False
        step = np.median(steps[near])
        variation = self.levels_at(centre + radius * _PALM_GRID).std()
        return bool(step > max(_MIN_EDGE * self.tones.contrast, _MIN_DISTINCTNESS * variation))

    def steps_across(
        self, border: NDArray[np.complex128], reach: float, every: int = 1
    ) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
        """Points along a border, and at each the difference in level between its two sides."""
        points, along = border[2:-2:every], (border[4:] - border[:-4])[::every]
        across = 1j * reach * np.exp(1j * np.angle(along))
        return points, np.abs(self.levels_at(points + across) - self.levels_at(points - across))

    def levels_at(self, points: NDArray[np.complex128]) -> NDArray[np.float64]:
        """The grey level nearest to each point."""
        return self.grey.take(self._nearest(points)).astype(float)

    def contains(self, points: NDArray[np.complex128]) -> NDArray[np.bool_]:
        return (self.mask.take(self._nearest(points)) == SKIN) & ~self.at_frame(points)

    def _nearest(self, points: NDArray[np.complex128]) -> NDArray[np.intp]:
        pixels = points / self.reduction
        index = (pixels.imag.astype(int), pixels.real.astype(int))
        return np.ravel_multi_index(index, self.mask.shape, "clip")

    def at_frame(self, points: Any) -> Any:
        """Whether a point, or each of an array of them, lies on the picture's edge or beyond."""
        return self.frame.inner.take(self._nearest(np.asarray(points))) == 0


def silhouettes(grey: Grey) -> Iterator[Silhouette]:
    """The large shapes that each of several thresholds leaves, the likeliest first."""
    reduction = max(1, round(math.sqrt(grey.size / _WORKING_PIXELS)))
    rows, columns = (side // reduction for side in grey.shape)
    if min(rows, columns) < 32:
        return
    whole = grey[: rows * reduction, : columns * reduction]
    small = cv2.blur(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), (3, 3))
    frame = find_frame(small, padding_level(grey))
    for binary, source, tones in segmentations(small, frame):
        for outline, holes in _largest_borders(binary, frame):
            yield _silhouette(source, frame, outline, holes, reduction, tones)


def _largest_borders(
    binary: NDArray, frame: PictureArea
) -> Iterator[tuple[NDArray, list[NDArray]]]:
    """The outer border and the holes of the two largest shapes."""
    borders, tree = cv2.findContours(binary, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    parents = {i: tree[0, i, 3] for i, border in enumerate(borders) if len(border) > 24}
    areas = {i: cv2.contourArea(borders[i]) for i, parent in parents.items() if parent < 0}
    for shape in sorted(areas, key=areas.__getitem__, reverse=True)[:2]:
        if areas[shape] > _MIN_AREA * binary.size and not _is_backdrop(borders[shape], frame):
            yield borders[shape], [borders[i] for i, parent in parents.items() if parent == shape]


def _is_backdrop(border: NDArray, frame: PictureArea) -> bool:
    """Whether the shape runs along most of the picture's edge."""
    x, y = border[:, 0].T
    return bool(np.count_nonzero(frame.inner[y, x] == 0) > _MAX_CONTACT * len(frame.border))


def _silhouette(
    small: NDArray,
    frame: PictureArea,
    outline: NDArray,
    holes: list[NDArray],
    reduction: int,
    tones: Tones,
) -> Silhouette:
    mask = np.zeros(small.shape, np.uint8)
    cv2.fillPoly(mask, [outline], (SKIN,))
    coarse = cv2.copyMakeBorder(mask[::3, ::3], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    _, radius, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(coarse, cv2.DIST_L2, 5))

    def enlarged(border: NDArray) -> NDArray[np.complex128]:
        return as_complex(border) * reduction + _first_pixel(reduction)

    return Silhouette(
        outline=enlarged(outline),
        holes=[enlarged(hole) for hole in holes],
        centre=complex(x - 1, y - 1) * 3 * reduction + _first_pixel(reduction),
        radius=radius * 3 * reduction,
        tones=tones,
        grey=small,
        frame=frame,
        mask=mask | (~frame.picture & UNSEEN),
        reduction=reduction,
    )


def _first_pixel(reduction: int) -> complex:
    """Where the first pixel of the reduced image has its centre in the whole one."""
    return (reduction - 1) / 2 * (1 + 1j)
