"""Loads the compiled kernels, and adds what both ops register from Python."""

from importlib.util import find_spec

import torch

_spec = find_spec("roi_ops._C")
if _spec is None:
    raise ImportError("roi_ops is not built; run `pip install --no-build-isolation .`")
torch.ops.load_library(_spec.origin)

_autocast = torch.library.Library("roi_ops", "IMPL")
_AUTOCAST_KEYS = ("AutocastCPU", "AutocastCUDA", "AutocastMPS")


def _widen(tensor):
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor


def register_autocast(name):
    """Under autocast, run the op in float32: half precision cannot hold box coordinates.

    The pooled values go back to the dtype of the input.
    """
    op = getattr(torch.ops.roi_ops, name).default

    def run_in_float32(input, rois, *options):
        with torch.autocast(input.device.type, enabled=False):
            result = op(_widen(input), _widen(rois), *options)
        if isinstance(result, tuple):
            return result[0].to(input.dtype), *result[1:]
        return result.to(input.dtype)

    for key in _AUTOCAST_KEYS:
        _autocast.impl(name, run_in_float32, key)


def refuse_double_backward(name):
    """Without this, torch would warn and go on with a wrong second derivative."""

    def refuse(ctx, grad):
        raise RuntimeError(f"double backward of {name} is not supported")

    torch.library.register_autograd(f"roi_ops::_{name}_backward", refuse)
