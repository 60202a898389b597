"""Calls that the kernels must refuse, each with a part of its message."""

import torch

from tests.ops import cases


def bad_calls(module, device):
    """Return {name: (call, message)}."""
    input, rois = cases.feature_maps(device=device), cases.boxes(device=device)
    grad = input.new_ones(len(rois), 19, 2, 2)
    argmax = torch.zeros_like(grad, dtype=torch.int32)
    no_integers = "MPS supports float" if device == "mps" else "not implemented for 'Int'"
    forward = {
        "3d_input": ((input[0], rois, 2), "4-dimensional tensor, got [19, 17, 22]"),
        "4_columns": ((input, rois[:, 1:], 2), "rois must have shape [K, 5], got [14, 4]"),
        "1d_rois": ((input, rois[0], 2), "rois must have shape [K, 5], got [5]"),
        "mixed_dtypes": ((input, rois.half(), 2), "rois must have dtype Float, got Half"),
        "integers": ((input.int(), rois.int(), 2), no_integers),
        "zero_size": ((input, rois, (2, 0)), "output size must be positive"),
        "negative_size": ((input, rois, -1), "output size must be positive"),
        "huge_size": ((input, rois, 2**32 + 1), "at most 2^24 a side"),
    }
    if device != "cpu":
        forward["cpu_rois"] = ((input, rois.cpu(), 2), "same device")
        forward["cpu_input"] = ((input.cpu(), rois, 2), "same device")
    calls = {
        f"{op.__name__}-{name}": (lambda op=op, args=args: op(*args), message)
        for op in (module.roi_align, module.roi_pool)
        for name, (args, message) in forward.items()
    }

    def align(grad):
        return lambda: torch.ops.roi_ops._roi_align_backward(grad, rois, 1.0, 2, 17, 22, 2, True)

    def pool(grad, argmax):
        return lambda: torch.ops.roi_ops._roi_pool_backward(grad, rois, argmax, 2, 17, 22)

    return calls | {
        "align_backward-rows": (align(grad[1:]), "one row per box"),
        "align_backward-3d": (align(grad[0]), "4-dimensional"),
        "pool_backward-rows": (pool(grad[1:], argmax[1:]), "one row per box"),
        "pool_backward-shape": (pool(grad, argmax[:, 1:]), "argmax must be an int32 tensor"),
        "pool_backward-dtype": (pool(grad, argmax.long()), "argmax must be an int32 tensor"),
    }
