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
        [(0.20, 0.08), (0.50, 0.42), (1.25, 0.28)],
        [(-0.20, 0.28), (0.35, 0.35), (0.85, 0.75)],
        [(-0.20, 0.33), (0.45, 0.48), (0.45, 1.30)],
    ]
)
_STEPS = np.linspace(0, 1, 12)
_BEZIER = np.stack([(1 - _STEPS) ** 2, 2 * _STEPS * (1 - _STEPS), _STEPS**2], axis=1)
_WRINKLES = 90

# A smooth field over the ROI is _WAVES @ weights @ _WAVES.T, with (4, 4) weights.
_OFFSETS = np.arange(ROI_SIZE, dtype=np.float32) - (ROI_SIZE - 1) / 2
_WAVES = np.cos(np.outer(_OFFSETS / ROI_SIZE + 0.5, np.pi * np.arange(4))).astype(np.float32)

# Standard deviations of a capture: in pixels, radians, shares of the whole, and grey levels.
_SHIFT, _BEND, _TURN = 1.4, 0.55, 0.024
_ZOOM, _SHADING, _EXPOSURE = 0.012, 0.03, 0.14
_NOISE = 0.8
_UNSTEADINESS = 0.3  # Of the logarithm of a session's pose errors: a few sessions are careless.
_SESSION_SHARE = 0.65  # Of the variance; the rest changes from one capture to the next.


def palm_texture(seed: int, palm: int) -> Floats:
    """One palm's skin as (256, 256) reflectance around 1, with dark creases.

    The central half is the ROI, and the fingers are at the top.
    """
    random = np.random.default_rng([seed, palm, 0])
    return 1 + _mottling(random) - _creases(random) - _wrinkles(random)


def synthetic_rois(
    palms: int, images_per_session: int = 5, sessions: int = 2, seed: int = 0
) -> Grey:
    """(palms, sessions, images, 128, 128) ROIs. No image depends on how many are asked for."""
    if min(palms, images_per_session, sessions) < 1 or seed < 0:
        raise InputError("Synthetic palms need counts of at least 1, and a seed of at least 0")
    rois = np.empty((palms, sessions, images_per_session, ROI_SIZE, ROI_SIZE), dtype=np.uint8)

    def capture_palm(palm: int) -> None:
        skin = palm_texture(seed, palm)
        for session, images in enumerate(rois[palm], start=1):
            _capture_session(skin, np.random.default_rng([seed, palm, session]), images)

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


def _creases(random: Generator) -> Floats:
    """Each principal crease is a thin line that fades at its ends, in a broad, shallow valley."""
    controls = _PRINCIPAL_CREASES + random.normal(0, 0.06, _PRINCIPAL_CREASES.shape)
    if random.random() < 0.5:
        controls[..., 0] = 1 - controls[..., 0]
    curves = _curves(random, controls)
    pieces = np.stack([curves[:, :-1], curves[:, 1:]], axis=2)
    taper = np.sin(np.pi * (_STEPS[:-1] + _STEPS[1:]) / 2) ** 0.5
    depths = taper * random.uniform(0.5, 1, (3, 1)) * random.uniform(0.6, 1, pieces.shape[:2])
    lines = _draw(pieces.reshape(-1, 2, 2), depths.ravel())
    return 0.42 * _blur(lines, 1.0) + 0.8 * _blur(lines, 4)


def _wrinkles(random: Generator) -> Floats:
    angles = random.uniform(0, np.pi, _WRINKLES)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    reach = random.uniform(0.06, 0.3, (_WRINKLES, 1)) * directions
    controls = random.uniform(-0.5, 1.5, (_WRINKLES, 1, 2)) + reach[:, None] * [[-1], [0], [1]]
    controls += random.normal(0, 0.025, controls.shape)
    lines = _draw(_curves(random, controls), random.uniform(0.2, 1, _WRINKLES))
    return random.uniform(0.1, 0.2) * _blur(lines, 0.7)


def _mottling(random: Generator) -> Floats:
    """Blotches and fine grain: noise whose spectrum falls as that of skin does."""
    spectrum = random.standard_normal((SKIN_SIZE, SKIN_SIZE), dtype=np.float32) * _skin_spectrum()
    return np.asarray(cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT))


@cache
def _skin_spectrum() -> Floats:
    """Amplitudes in OpenCV's packed layout, where real and imaginary parts share a row."""
    across = (np.arange(SKIN_SIZE) + 1) // 2 / SKIN_SIZE
    frequency = np.hypot(across, np.fft.fftfreq(SKIN_SIZE)[:, None])
    frequency[:, [0, -1]] = np.hypot(across[[0, -1]], across[:, None])
    return (0.8e-5 * np.hypot(frequency, 0.025) ** -1.4).astype(np.float32)


def _curves(random: Generator, controls: np.ndarray) -> np.ndarray:
    """(N, 3, 2) control points -> (N, points, 2) pixels of slightly ragged curves."""
    curves = (_BEZIER @ controls + 0.5) * ROI_SIZE
    return curves + random.normal(0, 0.5, curves.shape)


def _draw(curves: np.ndarray, depths: np.ndarray) -> Floats:
    canvas = np.zeros((SKIN_SIZE, SKIN_SIZE), dtype=np.uint8)
    for curve, depth in zip((16 * curves).astype(np.int32), depths, strict=True):
        cv2.polylines(canvas, [curve], False, 255 * depth, lineType=cv2.LINE_AA, shift=4)
    return np.divide(canvas, 255, dtype=np.float32)


def _blur(image: np.ndarray, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))


def _capture_session(skin: Floats, random: Generator, out: Grey) -> None:
    """Fill `out`, (images, 128, 128), with captures that share a habit of pose and a light."""
    unsteadiness = random.lognormal(0, _UNSTEADINESS)
    habit = _SESSION_SHARE**0.5 * random.standard_normal(54, dtype=np.float32)
    for roi in out:
        draw = habit + (1 - _SESSION_SHARE) ** 0.5 * random.standard_normal(54, dtype=np.float32)
        pose, shading, (exposure, focus) = np.split(draw, [36, 52])
        image = _blur(_posed(skin, unsteadiness * pose), 0.45 * 1.3 ** float(focus))
        light = _SHADING * shading.reshape(4, 4)
        light[0, 0] = _EXPOSURE * exposure
        light[2, 0] -= 0.07  # The hand curves away from the lamp at its edges.
        light[0, 2] -= 0.07
        image *= 130 * np.exp(_WAVES @ light @ _WAVES.T)
        start = random.integers(len(_sensor_noise()) - roi.size)
        image += _sensor_noise()[start : start + roi.size].reshape(roi.shape)
        roi[:] = image.clip(0, 255)


def _posed(skin: Floats, pose: Floats) -> Floats:
    """The ROI of skin that is shifted, turned, scaled and bent by 36 standard normal values."""
    x, y, turn, zoom = pose[:4].tolist()
    bend_x, bend_y = _WAVES @ (_BEND * pose[4:].reshape(2, 4, 4)) @ _WAVES.T
    along = (1 + _ZOOM * zoom) * _OFFSETS + (SKIN_SIZE - 1) / 2
    across = _TURN * turn * _OFFSETS
    map_x = bend_x + (along + _SHIFT * x) - across[:, None]
    map_y = bend_y + (along + _SHIFT * y)[:, None] + across
    return np.asarray(cv2.remap(skin, map_x, map_y, cv2.INTER_LINEAR))


@cache
def _sensor_noise() -> Floats:
    """Captures take slices of this, which is much quicker than drawing noise for each."""
    return _NOISE * np.random.default_rng(0).standard_normal(1 << 20, dtype=np.float32)
