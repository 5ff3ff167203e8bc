"""A stand-in for a GPU: tensors that claim another device, and compute on the CPU.

It enforces CUDA's rule that an operation's tensors share a device, and records every copy back to
the host. A build of torch without CUDA lets no tensor say `cuda`, so these say `meta`.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

aten = torch.ops.aten
DEVICE = torch.device("meta")
MAY_MIX_DEVICES = {aten.copy_, aten.index, aten.index_put_, aten._index_put_impl_}


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
        )
        tensor.on_host = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        with PretendGpu():
            return func(*args, **(kwargs or {}))

    def tolist(self):
        return self.cpu().tolist()


class PretendGpu(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.downloads = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        from_gpu = any(isinstance(tensor, OnGpu) for tensor in tensors)
        from_host = any(not isinstance(tensor, OnGpu) and tensor.dim() for tensor in tensors)
        if from_gpu and from_host:
            assert func.overloadpacket in MAY_MIX_DEVICES, f"{func} mixes devices"
            assert isinstance(args[0], OnGpu), f"{func} writes to or indexes the host"

        to_gpu = kwargs["device"] == DEVICE if kwargs.get("device") else from_gpu
        if from_gpu and (not to_gpu or func is aten._local_scalar_dense.default):
            self.downloads.append(args[0].numel())
        plain_args, plain_kwargs = tree_map_only(OnGpu, lambda t: t.on_host, (args, kwargs))
        if "device" in kwargs:
            plain_kwargs |= {"device": torch.device("cpu"), "pin_memory": None}
        result = func(*plain_args, **plain_kwargs)
        if not to_gpu:
            return result
        wrapped = tree_map(lambda x: OnGpu(x) if isinstance(x, torch.Tensor) else x, result)
        return return_and_correct_aliasing(func, args, kwargs, wrapped) if from_gpu else wrapped


def install(monkeypatch):
    """Make the device's name acceptable, and catch what builds tensors beneath the dispatcher."""
    for user in ("methods.base", "evaluation.evaluate"):
        monkeypatch.setattr(f"palmtorch.{user}.resolve_device", torch.device)
    for name in ("tensor", "as_tensor"):

        def make(data, *, device=None, original=getattr(torch, name), **options):  # noqa: B008
            return original(data, **options).to(device)

        monkeypatch.setattr(torch, name, make)
