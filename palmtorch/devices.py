"""Where the computing runs."""

import torch

from palmtorch.errors import InputError


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """The device for `auto`, `cpu`, `cuda` or `cuda:N`; `auto` takes a GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdecimal()):
        raise InputError(f"Unknown device '{name}'. Choose auto, cpu or cuda.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"Device '{name}' was asked for, but PyTorch {torch.__version__} finds "
            f"{torch.cuda.device_count() or 'no'} CUDA GPU here. Use the device 'cpu' or 'auto'."
        )
    return torch.device(name)
