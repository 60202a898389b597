"""The few things that C++ does and Python has no spelling for."""

from __future__ import annotations

from typing import NamedTuple


class Helper(NamedTuple):
    """`body` is one expression of the parameters, so a caller may also write it in place."""

    parameters: tuple[str, ...]
    doc: str
    body: str
    setup: tuple[str, ...] = ()  # statements before it; such a helper cannot be written in place


HELPERS = {
    "_quotient": Helper(
        ("a", "b"),
        "Divide integers as C++ does, rounding towards zero.",
        "a // b if a * b >= 0 else -(-a // b)",
    ),
    "_remainder": Helper(
        ("a", "b"),
        "The remainder as in C++, with the sign of `a`.",
        "a % abs(b) if a >= 0 else -(-a % abs(b))",
    ),
    "_divide": Helper(
        ("a", "b"),
        "Divide floats as C++ does, where a zero divisor gives an infinity or NaN.",
        "a / b if b != 0 else a * math.copysign(math.inf, b)",
    ),
    "_int32": Helper(
        ("value",),
        "Convert to a C++ int, which wraps around.",
        "(value + 2**31) % 2**32 - 2**31",
    ),
    "_round": Helper(
        ("value",),
        "Round as C++ does, with halves away from zero.",
        "math.copysign(math.floor(abs(value)) + (abs(value) % 1 >= 0.5), value)",
    ),
    "_autocast": Helper(
        ("tensor", "dtype", "device_type"),
        "Cast as autocast does: only floating tensors on its device, and never float64.",
        "tensor.to(dtype) if on_device and tensor.dtype != torch.float64 else tensor",
        (
            "if tensor is None or not tensor.is_floating_point():",
            "    return tensor",
            "on_device = tensor.device.type == device_type",
        ),
    ),
    "_widest": Helper(
        ("dtype", "device_type", "tensors"),
        "The dtype that autocast promotes these tensors to.",
        "torch.float32 if any(tensor.dtype == torch.float32 for tensor in eligible) else dtype",
        ("eligible = [x for x in tensors if x is not None and x.device.type == device_type]",),
    ),
    "_needs_grad": Helper(
        ("ctx", "index"),
        "Whether a tensor input needs its gradient. As in C++, other inputs are not counted.",
        "ctx.next_functions[index][0] is not None",
    ),
    "_dtype_number": Helper(
        ("dtype",),
        "The number that stands for a dtype in C++.",
        "torch.ops.prim.dtype(torch.empty(0, dtype=dtype))",
    ),
    "_numbered_dtype": Helper(
        ("number",),
        "The dtype for which a number stands in C++.",
        "torch.ops.aten.empty([0], dtype=number).dtype",
    ),
    "_dtype_name": Helper(
        ("dtype",),
        "The name that C++ prints for a dtype.",
        'torch.empty(0, dtype=dtype).type().rpartition(".")[2].removesuffix("Tensor")',
    ),
}


def definition(name: str) -> str:
    helper = HELPERS[name]
    body = [f'"""{helper.doc}"""', *helper.setup, f"return {helper.body}"]
    return "\n    ".join([f"def {name}({', '.join(helper.parameters)}):", *body])
