"""Any image that a user hands over, as an (H, W) uint8 array."""

from __future__ import annotations

from contextlib import suppress
from io import BytesIO, FileIO
from os import PathLike, fspath, fstat
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from palmtorch.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

ROI_SIZE = 128
MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 10**9
RECIPE_TAG = "palmtorch recipe"

# Named, since Pillow also knows formats that it opens by running other programs.
_FORMATS = ("PNG", "BMP", "JPEG", "TIFF", "WEBP", "PPM")
IMAGE_SUFFIXES = frozenset(
    {".png", ".bmp", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
)
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_CHANNEL_COUNTS = (1, 2, 3, 4)
_TOO_LARGE = f"past the limit of {MAX_PIXELS // 10**6} megapixels. Save a smaller copy"

# By EXIF orientation. `ImageOps.exif_transpose` rewrites the other tags, and fails on odd ones.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Grey: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = "str | PathLike[str] | np.ndarray | Image.Image | Tensor"


class NamedImage(NamedTuple):
    """(H, W) pixels, what messages call them, and the recipe if they are an ROI that records it."""

    grey: Grey
    name: str = "the image"
    recipe: str | None = None


def name_of(image: ImageLike, unnamed: str = "the image") -> str:
    """What to call the image in a message."""
    return fspath(image) if isinstance(image, str | PathLike) else unnamed


def read_grey(image: ImageLike) -> Grey:
    return read_image(image).grey


def read_image(image: ImageLike, unnamed: str = "the image") -> NamedImage:
    """The upright grey pixels of a path, an array, a PIL image or a tensor.

    Arrays and tensors are (H, W), (H, W, C) or (C, H, W), with colours in RGB order. Integers
    have up to 16 bits; floats run from 0 to 1, or from 0 to 255. Alpha is ignored. An (H, W)
    uint8 array is returned without a copy. Errors call an image that is no file `unnamed`.
    """
    name = name_of(image, unnamed)
    try:
        if isinstance(image, str | PathLike):
            image = _open(image)
        if isinstance(image, Image.Image):
            return NamedImage(_from_picture(image), name, image.info.get(RECIPE_TAG))
        return NamedImage(_from_array(_as_array(image)), name)
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: {_TOO_LARGE}") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (OSError, SyntaxError, TypeError, ValueError) as error:  # Decoders raise all four.
        cause = getattr(error, "strerror", None) or f"damaged or incomplete ({error})"
        raise InputError(f"{name}: {cause}") from error


def recipe_tag(image: ImageLike) -> str | None:
    """The recipe that an ROI records, without decoding it. Reading reports any fault later."""
    if isinstance(image, str | PathLike):
        with suppress(Exception), Image.open(image, formats=["PNG"]) as picture:
            return recipe_tag(picture)
    return image.info.get(RECIPE_TAG) if isinstance(image, Image.Image) else None


def as_roi(grey: Grey) -> Grey:
    """An ROI that was cut at another size, such as 150×150, as (128, 128)."""
    if grey.shape == (ROI_SIZE, ROI_SIZE):
        return grey
    return np.array(Image.fromarray(grey).resize((ROI_SIZE, ROI_SIZE), Image.Resampling.LANCZOS))


def _open(path: str | PathLike[str]) -> Image.Image:
    # One read: each of Pillow's small ones would hand the interpreter's lock to another thread.
    with FileIO(path) as file:
        if (size := fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
            raise InputError(f"{size / 1e9:.1f} GB is past the limit of 1 GB for an image")
        content = file.read(size)
    try:
        return Image.open(BytesIO(content), formats=_FORMATS)
    except UnidentifiedImageError:
        unknown = "not a PNG, BMP, JPEG, TIFF, WebP or PGM image, or its header is damaged"
        raise InputError(unknown if content else "the file is empty") from None


def _from_picture(picture: Image.Image) -> Grey:
    _check_size(*picture.size)
    picture.load()  # First, since Pillow turns a TIFF upright as it loads it.
    if (turn := _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        picture = picture.transpose(turn)
    if picture.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        return _as_bytes(np.array(picture))
    if picture.mode == "P":  # A palette with transparency goes to grey only with a warning.
        picture = picture.convert("RGBA")
    return np.array(picture if picture.mode == "L" else picture.convert("L"))


def _as_array(image: np.ndarray | Tensor) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return image
    if hasattr(image, "detach"):  # NumPy has no bfloat16.
        return (image.float() if image.is_floating_point() else image).numpy(force=True)
    raise InputError(f"expected a path, array, PIL image or tensor, not {type(image).__name__}")


def _from_array(pixels: np.ndarray) -> Grey:
    if pixels.ndim == 3 and pixels.shape[0] in _CHANNEL_COUNTS and pixels.shape[2] > 4:
        pixels = pixels.transpose(1, 2, 0)
    has_channels = pixels.ndim == 3 and pixels.shape[2] in _CHANNEL_COUNTS
    if not (pixels.ndim == 2 or has_channels) or pixels.size == 0:
        raise InputError(
            f"shape {pixels.shape} is not one image: (H, W), (H, W, C) or (C, H, W), with C up to 4"
        )
    _check_size(pixels.shape[1], pixels.shape[0])
    if not has_channels:
        return _as_bytes(pixels)
    if pixels.shape[2] < 3:
        return _as_bytes(pixels[..., 0])
    return np.array(Image.fromarray(_as_bytes(pixels[..., :3])).convert("L"))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width:,}×{height:,} pixels is {_TOO_LARGE}")


def _as_bytes(pixels: np.ndarray) -> Grey:
    """The top 8 bits. Cameras store 10 or 12 bits in 16, so the values tell the depth."""
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    if pixels.dtype.kind not in "iuf":
        raise InputError(f"pixels are integers or floats, not {pixels.dtype}")
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind == "f":
        # Resampling overshoots a range a little.
        scaled = pixels.astype(np.float32) * (255 if high < 2 else 1)
        if not (scaled.min() > -64 and scaled.max() < 320):
            raise InputError(f"floats run from 0 to 1 or 0 to 255, not from {low:g} to {high:g}")
        return scaled.round().clip(0, 255).astype(np.uint8, order="C")
    if low < 0 or high > 65535:
        raise InputError(f"integers run from 0 to at most 65535, not from {low} to {high}")
    if pixels.itemsize > 1 and not ((pixels % 257).any() and (pixels % 256).any()):
        high = 65535  # Widened from 8 bits, however dark it is.
    depth = next(bits for bits in _SENSOR_DEPTHS if int(high) < 1 << bits)
    return (pixels >> (depth - 8)).astype(np.uint8, order="C")
