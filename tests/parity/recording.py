"""Records the ATen calls that the samples and error inputs of torch's OpInfo database make."""

import contextlib
import itertools
import warnings
from collections import defaultdict
from typing import NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

# The most samples that one OpInfo gives for each dtype.
SAMPLES = {torch.float32: 40, torch.int64: 6, torch.complex64: 6, torch.bool: 3, torch.bfloat16: 3}
MOST_ELEMENTS = 10_000


class Recorded(NamedTuple):
    key: str  # the overload, such as "add.Tensor"
    arguments: dict  # by the schema's names, in its order, less those left at their default


def copied(tensor):
    """A copy with the same strides, offset and lazy conjugation, and no autograd history."""
    if tensor.layout != torch.strided:
        return tensor.detach().clone()
    storage = tensor.untyped_storage().clone()
    copy = torch.empty(0, dtype=tensor.dtype)
    copy.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    torch._C._set_conj(copy, tensor.is_conj())
    torch._C._set_neg(copy, tensor.is_neg())
    return copy


def tensors_in(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _can_copy(tensor):
    is_plain = type(tensor) is torch.Tensor and not (tensor.is_quantized or tensor.is_nested)
    return is_plain and tensor.is_cpu and not tensor.is_mkldnn and tensor.numel() <= MOST_ELEMENTS


class _Recorder(TorchDispatchMode):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        schema, kwargs = op._schema, kwargs or {}
        if op.namespace == "aten" and all(map(_can_copy, tensors_in((args, kwargs)))):
            names = (argument.name for argument in schema.arguments)
            named = {**dict(zip(names, args, strict=False)), **kwargs}
            with torch.inference_mode(False):
                named = tree_map_only(torch.Tensor, copied, named)
            key = op.name().removeprefix("aten::")
            self.calls[key.partition(".")[0]].append(Recorded(key, named))
        return op(*args, **kwargs)


def op_infos():
    from torch.testing._internal.common_methods_invocations import op_db

    return op_db


def _samples(info):
    for dtype, count in SAMPLES.items():
        if info.supports_dtype(dtype, "cpu"):
            yield from itertools.islice(info.sample_inputs("cpu", dtype), count)
    if info.error_inputs_func:
        yield from (error.sample_input for error in info.error_inputs("cpu"))


def record(infos):
    """Maps each op's name to the calls of its overloads."""
    calls = defaultdict(list)
    for info in infos:
        torch.manual_seed(0)
        with warnings.catch_warnings(action="ignore"):
            for sample, op in itertools.product(_samples(info), [info.op, *info.aliases]):
                # In inference mode a composite op reaches the recorder before it decomposes.
                with contextlib.suppress(Exception), torch.inference_mode(), _Recorder(calls):
                    op(sample.input, *sample.args, **sample.kwargs)
    return dict(calls)
