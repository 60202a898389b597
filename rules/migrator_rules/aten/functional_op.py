"""Ports the functions of `torch::nn::functional` that only pass their options on to one op.

These are the convolutions, the pools, the usual activations, `layer_norm`, `cosine_similarity`,
`one_hot` and `pixel_shuffle`. The options must be written out in the call.

Before:

    F::conv2d(x, weight, F::Conv2dFuncOptions().stride({1, step}).groups(2))

After:

    stable_compat::conv2d(x, weight, std::nullopt, {1, step}, 0, 1, 2)
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, CannotPort, Finding, Node, Unit, on_call
from migrator_rules.aten.calls import call_op, form_named
from migrator_rules.aten.functional_options import MODE, written_options
from migrator_rules.aten.ops.cpp_types import default_value

_BY_DIMENSION = ("conv{}d", "conv_transpose{}d", "avg_pool{}d", "max_pool{}d")
_PLAIN = (
    *(pattern.format(count) for pattern in _BY_DIMENSION for count in (1, 2, 3)),
    *("relu", "leaky_relu", "elu", "gelu", "silu", "mish", "softplus"),
    *("layer_norm", "cosine_similarity", "one_hot", "pixel_shuffle"),
)
# Each function's op. Its options have the names and the defaults of that op's parameters.
_OPS = {name: name for name in _PLAIN} | {
    "conv_transpose2d": "conv_transpose2d.input",
    "conv_transpose3d": "conv_transpose3d.input",
    "softmax": "softmax.int",
    "log_softmax": "log_softmax.int",
    "logsigmoid": "log_sigmoid",
}


@on_call(*(f"torch::nn::functional::{name}" for name in _OPS))
def port_functional(call: Call, unit: Unit) -> Iterator[Finding]:
    form, inputs = form_named(_OPS[call.name], unit), list(call.args)
    advice = f"Call at::{form.name}."
    has_options = inputs[-1].type.template.startswith("torch::nn::")
    options = written_options(inputs.pop()) if has_options else {}
    if options is None:
        raise CannotPort(f"the options of `{call.name}` are not written out in the call", advice)
    names = [parameter.name for parameter in form.parameters]
    for name, value in options.items():
        if name not in names or MODE in value.bare.type.name:
            raise CannotPort(f"aten::{form.schema.key} cannot take this `{name}`", advice)
    given = dict(zip(names, inputs, strict=False)) | options
    operands: list[Node | str] = [
        given.get(parameter.name) or default_value(parameter.default or "None")
        for parameter in form.parameters[: max(map(names.index, given)) + 1]
    ]
    yield from call_op(call, form, operands, unit)
