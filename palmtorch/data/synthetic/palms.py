"""Seeded synthetic palms: each palm's skin, and ROIs captured from it."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from palmtorch.data.database import Database, Sample
from palmtorch.data.images import ROI_SIZE, Grey
from palmtorch.errors import InputError

Floats: TypeAlias = NDArray[np.float32]

SKIN_SIZE = 2 * ROI_SIZE

# The heart, head and life lines as quadratic Bézier curves. Points are (x, y) in ROI widths from
# the ROI's top left corner, with the fingers above and the thumb on the left.
_PRINCIPAL_CREASES = np.array(
    [
        [(0.25, -0.05), (0.50, 0.28), (1.25, 0.22)],
        [(-0.20, 0.15), (0.35, 0.30), (0.90, 0.62)],
        [(-0.20, 0.22), (0.48, 0.42), (0.42, 1.30)],
    ]
)
_STEPS = np.linspace(0, 1, 12)
_BEZIER = np.stack([(1 - _STEPS) ** 2, 2 * _STEPS * (1 - _STEPS), _STEPS**2], axis=1)

# A smooth field over the ROI is _WAVES @ weights @ _WAVES.T, with (4, 4) weights.
_OFFSETS = np.arange(ROI_SIZE, dtype=np.float32) - (ROI_SIZE - 1) / 2
_WAVES = np.cos(np.outer(_OFFSETS / ROI_SIZE + 0.5, np.pi * np.arange(4))).astype(np.float32)

BEND = 0.62
TURN = 0.028
SHIFT = 2.4


def palm_texture(seed: int, palm: int, size: int = SKIN_SIZE) -> Floats:
    """One palm's skin as (size, size) reflectance around 1, with dark creases.

    The central half is the ROI, and the fingers are at the top.
    """
    random = np.random.default_rng([seed, palm, 0])
    skin = 1 + _grain(random) - _creases(random) - _wrinkles(random)
    if size == SKIN_SIZE:
        return skin
    filtering = cv2.INTER_AREA if size < SKIN_SIZE else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(skin, (size, size), interpolation=filtering))


def synthetic_rois(
    palms: int, images_per_session: int = 5, sessions: int = 2, seed: int = 0
) -> Grey:
    """(palms, sessions, images, 128, 128) ROIs. No image depends on how many are asked for."""
    if min(palms, images_per_session, sessions) < 1 or seed < 0:
        raise InputError("Synthetic palms need counts of at least 1, and a seed of at least 0")
    rois = np.empty((palms, sessions, images_per_session, ROI_SIZE, ROI_SIZE), dtype=np.uint8)

    def capture_palm(palm: int) -> None:
        skin = palm_texture(seed, palm)
        for session in range(sessions):
            _capture_session(
                skin, np.random.default_rng([seed, palm, 1 + session]), rois[palm, session]
            )

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(capture_palm, range(palms)))
    return rois


def synthetic_database(palms: int, images_per_session: int = 5, seed: int = 0) -> Database:
    """Two sessions of synthetic ROIs, for palms named 1, 2, 3 and so on."""
    rois = synthetic_rois(palms, images_per_session, seed=seed)
    samples = (
        Sample(rois[palm - 1, session - 1, n - 1], f"{palm}/{session}_{n}", str(palm), session)
        for palm in range(1, palms + 1)
        for session in (1, 2)
        for n in range(1, images_per_session + 1)
    )
    return Database(samples, "synthetic palms", "synthetic")


def _strokes(random: Generator, controls: np.ndarray, depths: np.ndarray, blur: float) -> Floats:
    curves = (_BEZIER @ controls + 0.5) * ROI_SIZE
    curves += random.normal(0, 0.5, curves.shape)
    canvas = np.zeros((SKIN_SIZE, SKIN_SIZE), dtype=np.uint8)
    for curve, depth in zip((16 * curves).astype(np.int32), depths, strict=True):
        cv2.polylines(canvas, [curve], False, 255 * depth, 1, cv2.LINE_AA, 4)
    return np.asarray(cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), blur))


def _creases(random: Generator) -> Floats:
    controls = _PRINCIPAL_CREASES + random.normal(0, 0.07, _PRINCIPAL_CREASES.shape)
    if random.random() < 0.5:
        controls[..., 0] = 1 - controls[..., 0]
    return 0.8 * _strokes(random, controls, random.uniform(0.5, 1, 3), 1.6)


def _wrinkles(random: Generator) -> Floats:
    count = 70
    angles = random.uniform(0, np.pi, count)
    reach = random.uniform(0.08, 0.35, (count, 1)) * np.stack([np.cos(angles), np.sin(angles)], 1)
    controls = random.uniform(-0.5, 1.5, (count, 1, 2)) + reach[:, None] * [[-1], [0], [1]]
    controls += random.normal(0, 0.025, controls.shape)
    return 0.2 * _strokes(random, controls, random.uniform(0.2, 1, count), 1.1)


def _grain(random: Generator) -> Floats:
    white = random.standard_normal((SKIN_SIZE, SKIN_SIZE), dtype=np.float32)
    return np.asarray(
        0.04 * cv2.GaussianBlur(white, (0, 0), 0.9) + 0.08 * cv2.GaussianBlur(white, (0, 0), 3)
    )


@cache
def _sensor_noise() -> Floats:
    return np.random.default_rng(0).standard_normal(1 << 20, dtype=np.float32)


def _capture_session(skin: Floats, random: Generator, out: Grey) -> None:
    habit = random.standard_normal(54, dtype=np.float32)
    for roi in out:
        draw = 0.8 * habit + 0.6 * random.standard_normal(54, dtype=np.float32)
        bend_x, bend_y, shading = _WAVES @ draw[:48].reshape(3, 4, 4) @ _WAVES.T
        x, y, turn, zoom, focus, exposure = draw[48:].tolist()
        along, across = (1 + 0.015 * zoom) * _OFFSETS, TURN * turn * _OFFSETS
        centre = (SKIN_SIZE - 1) / 2
        map_x = BEND * bend_x + (along + centre + SHIFT * x) - across[:, None]
        map_y = BEND * bend_y + (along + centre + SHIFT * y)[:, None] + across
        image = cv2.remap(skin, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        image = cv2.GaussianBlur(image, (5, 5), 0.6 * 1.3**focus)
        image *= 120 + 12 * exposure + 3 * shading
        start = random.integers(len(_sensor_noise()) - roi.size)
        image += 1.5 * _sensor_noise()[start : start + roi.size].reshape(roi.shape)
        roi[:] = image.clip(0, 255)
