"""Any image that a user hands over, as an (H, W) uint8 array."""

from __future__ import annotations

from os import PathLike, fspath
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from palmtorch.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

ROI_SIZE = 128

Grey: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = "str | PathLike[str] | np.ndarray | Image.Image | Tensor"


def name_of(image: ImageLike) -> str:
    """What to call the image in a message."""
    return fspath(image) if isinstance(image, str | PathLike) else "the image"


def read_grey(image: ImageLike) -> Grey:
    """The upright grey pixels of a path, an array, a PIL image or a tensor."""
    if isinstance(image, str | PathLike):
        try:
            with Image.open(image) as picture:
                return np.array(ImageOps.exif_transpose(picture).convert("L"))
        except OSError as error:
            raise InputError(f"{name_of(image)}: {error}") from error
    return np.asarray(image, dtype=np.uint8)
