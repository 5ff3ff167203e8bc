"""Images that hold no palm."""

import numpy as np


def featureless_images():
    """Name -> (128, 128) uint8: flat, gradient, noise and striped images of several kinds."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:128, :128]

    def noise(level):
        return random.normal(0, level, (128, 128))

    images = {f"flat {level}": np.full((128, 128), level) for level in (0, 90, 128, 255)}
    images |= {
        "gradient": 2 * x,
        "gentle gradient": 100 + 0.13 * x + 0.31 * y,
        "round gradient": 250 - 2.5 * np.hypot(x - 60, y - 70),
        "dome": 250 - 0.012 * ((x - 60) ** 2 + (y - 70) ** 2),
        "noisy gradient": 60 + y + noise(4),
        "faint noise": 128 + noise(2),
        "noise": 128 + noise(30),
        "uniform noise": random.integers(0, 256, (128, 128)),
        "barcode": np.tile(random.integers(0, 256, 64).repeat(2), (128, 1)),
        "chequers": 255 * ((x // 8 + y // 8) % 2),
        "rings": 128 + 80 * np.sin(np.hypot(x - 64, y - 64) * 0.6),
        "half and half": 255 * (x < 64),
    }
    for period, angle in [(2, 0), (4, 0), (7, 0.4), (9, 0), (9.5, 0.8), (16, 1.57), (40, 2)]:
        wave = np.cos((x * np.cos(angle) + y * np.sin(angle)) * 2 * np.pi / period)
        images[f"waves {period}"] = 128 + 60 * wave
        images[f"noisy waves {period}"] = 128 + 40 * wave + noise(5)
        images[f"stripes {period}"] = 128 + 100 * np.sign(wave)
    return {name: np.clip(image, 0, 255).round().astype(np.uint8) for name, image in images.items()}
