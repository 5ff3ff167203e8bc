"""Short names that are equal only for equal content."""

import hashlib
import json

import numpy as np
import torch
from torch import Tensor


def digest(description: object, *arrays: Tensor | np.ndarray) -> str:
    """Of anything that JSON can hold, and of arrays. Stored files hold these, so it is fixed."""
    hashed = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for array in arrays:
        if isinstance(array, Tensor):  # As bytes, since NumPy lacks some of torch's types.
            hashed.update(repr(tuple(array.shape)).encode())
            array = array.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:32]
