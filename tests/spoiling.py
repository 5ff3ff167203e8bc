"""What cameras do to ROIs and frames. Each function takes and gives one image."""

import cv2
import numpy as np

Y, X = np.mgrid[:128, :128]


def spoil(change, images):
    return np.array([change(image) for image in images]).round().clip(0, 255).astype(np.uint8)


def mottle(shape, sigma):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=shape), (0, 0), sigma)
    return noise / noise.std()


def jpeg(image, quality):
    levels = image.round().clip(0, 255).astype(np.uint8)
    _, file = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)


def moved(roi, shift=0j, turn=0.0, scale=1.0):
    motion = cv2.getRotationMatrix2D((63.5, 63.5), turn, scale)
    motion[:, 2] += shift.real, shift.imag
    return cv2.warpAffine(roi, motion, (128, 128), borderMode=cv2.BORDER_REFLECT)


_TEXT = cv2.putText(np.zeros((128, 128), np.uint8), "2031-01-08 12:00", (2, 120), 0, 0.42, 255)
_SPOTS = np.random.default_rng(1).uniform(4, 124, (20, 2))
_DUST = np.prod([1 - 0.15 * np.exp(-((X - x) ** 2 + (Y - y) ** 2) / 12.5) for x, y in _SPOTS], 0)

PATTERNS = {
    "text": lambda roi: np.maximum(roi, _TEXT),
    "dust": lambda roi: roi * _DUST,
    "mottle of 2": lambda roi: roi + 2 * mottle((128, 128), 2),
    "mottle of 3": lambda roi: roi + 3 * mottle((128, 128), 2),
}
TONES = {
    "equalised": cv2.equalizeHist,
    "CLAHE": cv2.createCLAHE(2.0, (8, 8)).apply,
    "gamma": lambda roi: 255 * (roi / 255) ** 2,
    "a third": lambda roi: roi.mean() + (roi - roi.mean()) / 3,
}
COVERS = {
    "left half white": lambda roi: np.where(X < 64, 255, roi),
    "top half white": lambda roi: np.where(Y < 64, 255, roi),
    "half black": lambda roi: np.where(X + Y < 128, 0, roi),
    "half grey": lambda roi: np.where(Y < 62, 110, roi),
    "round": lambda roi: np.where(np.hypot(X - 64, Y - 64) > 52, 0, roi),
    "half shaded": lambda roi: roi * np.where(X < 63, 0.5, 1),
    "bars of shadow": lambda roi: roi * np.where(X % 40 < 20, 0.7, 1),
    "banding": lambda roi: roi * (1 + 0.03 * np.sin(0.6 * Y)),
    "blurred": lambda roi: cv2.GaussianBlur(roi, (0, 0), 3),
}
