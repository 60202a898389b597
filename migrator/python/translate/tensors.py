"""Tensors, their options and ATen's functions."""

from __future__ import annotations

import ast
import keyword
import re
from typing import TYPE_CHECKING

from migrator.core.errors import CannotPort
from migrator.python.translate import code, torch_names
from migrator.python.translate.effects import without_conversions
from migrator.python.translate.syntax import called, constant, filled

if TYPE_CHECKING:
    from migrator.python.translate.expressions import Printer

_DTYPES = {"Half": "float16", "BFloat16": "bfloat16", "Float": "float32", "Double": "float64"}
_DTYPES |= {"Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64"}
_DTYPES |= {"ComplexFloat": "complex64", "ComplexDouble": "complex128"}
_LOWER_CASE_DTYPES = re.compile(r"Bool|UInt(16|32|64)|Float8_\w+")
_ENUMERATORS = {
    "Contiguous": "torch.contiguous_format",
    "Preserve": "torch.preserve_format",
    "ChannelsLast": "torch.channels_last",
    "ChannelsLast3d": "torch.channels_last_3d",
    "Strided": "torch.strided",
    "Sparse": "torch.sparse_coo",
}
_DEVICES = ("cuda", "cpu", "mps", "xpu", "meta")
# What needs no data, by the receiver's kind, the method and the number of its arguments.
QUERIES = {
    **{("tensor", f"is_{name}", 0): f"A.is_{name}" for name in (*_DEVICES, "sparse")},
    **{("device", f"is_{name}", 0): f'A.type == "{name}"' for name in _DEVICES},
    **{("tensor", x, 0): f"A.{x}" for x in ("dtype", "device", "layout", "requires_grad")},
    **{
        ("tensor", name, 0): f"A.{name}()"
        for name in (
            "numel",
            "dim",
            "is_floating_point",
            "is_complex",
            "element_size",
            "get_device",
        )
    },
    ("tensor", "defined", 0): "A is not None",
    ("tensor", "ndimension", 0): "A.dim()",
    ("tensor", "itemsize", 0): "A.element_size()",
    ("tensor", "scalar_type", 0): "A.dtype",
    ("tensor", "sizes", 0): "A.shape",
    ("tensor", "size", 1): "A.size(B)",
    ("tensor", "is_same_size", 1): "A.shape == B.shape",
    ("device", "type", 0): "A.type",
    ("dtype", "toScalarType", 0): "A",
}
_METHODS = QUERIES | {
    ("tensor", "strides", 0): "A.stride()",
    ("tensor", "stride", 1): "A.stride(B)",
    ("tensor", "storage_offset", 0): "A.storage_offset()",
    ("tensor", "is_contiguous", 0): "A.is_contiguous()",
    ("tensor", "is_contiguous", 1): "A.is_contiguous(memory_format=B)",
    ("tensor", "contiguous", 0): "A.contiguous()",
    ("tensor", "contiguous", 1): "A.contiguous(memory_format=B)",
    ("tensor", "toType", 1): "A.to(B)",
    ("tensor", "cpu", 0): "A.cpu()",
    ("tensor", "cuda", 0): "A.cuda()",
    ("tensor", "data", 0): "A.data",
    ("tensor", "is_same", 1): "A is B",
    ("tensor", "set_requires_grad", 1): "A.requires_grad_(B)",
    ("tensor", "requires_grad_", 1): "A.requires_grad_(B)",
    ("tensor", "grad", 0): "A.grad",
    ("tensor", "is_leaf", 0): "A.is_leaf",
    ("tensor", "retain_grad", 0): "A.retain_grad()",
    ("tensor", "variable_data", 0): "A.data",
    ("tensor", "backward", 0): "A.backward()",
    ("tensor", "backward", 1): "A.backward(B)",
    ("tensor", "backward", 2): "A.backward(B, retain_graph=C)",
    ("tensor", "operator[]", 1): "A[B]",
}
_OPTIONS = {"dtype": "dtype", "device": "device", "device_type": "device", "enum": "layout"}
_OPTION_SETTERS = {x: x for x in ("dtype", "device", "layout", "requires_grad", "memory_format")}
_OPTION_SETTERS["pinned_memory"] = "pin_memory"
_OPTION_READERS = {"dtype": ("dtype", "A"), "scalarType": ("dtype", "A")}
_OPTION_READERS |= {"device": ("device", "torch.device(A)")}
_OPTION_READERS["is_cuda"] = ("device", 'A.type == "cuda"')
_IN_PLACE = {"+=": "add_", "-=": "sub_", "*=": "mul_", "/=": "div_", "&=": "bitwise_and_"}
_IN_PLACE |= {"|=": "bitwise_or_", "^=": "bitwise_xor_"}
_NUMBER_FIRST = {"-": "sub_", "/": "div_", "%": "remainder_"}
_HAVE_NEW_FORM = ("empty", "zeros", "ones", "full", "empty_strided")


def enumerator(value: code.Enumerator) -> ast.expr:
    name, kind = value.name, value.type.kind
    if kind == "dtype" and (name in _DTYPES or _LOWER_CASE_DTYPES.fullmatch(name)):
        return filled(f"torch.{_DTYPES.get(name, name.lower())}")
    if kind == "device_type" and name != "PrivateUse1":
        return constant(name.lower())
    if value.type.name in ("c10::MemoryFormat", "c10::Layout") and name in _ENUMERATORS:
        return filled(_ENUMERATORS[name])
    raise CannotPort(f"the constant `{name}`")


def options_from(printer: Printer, value: code.Expression) -> ast.expr:
    """Options are a dict of the keywords that Python's factories take."""
    is_format = value.type.name == "c10::MemoryFormat"
    if value.type.kind not in _OPTIONS:
        raise CannotPort(f"options made from `{value.type.name}`")
    name = "memory_format" if is_format else _OPTIONS[value.type.kind]
    return ast.Dict([constant(name)], [printer.value(value)])


def keywords_of(options: ast.expr) -> dict[str, ast.expr]:
    if not isinstance(options, ast.Dict):
        return {"": options}
    names = (str(key.value) if isinstance(key, ast.Constant) else "" for key in options.keys)
    keywords = dict(zip(names, options.values, strict=True))
    return {"": options} if "" in keywords else keywords  # A keyword may not be given twice.


def _with_option(options: ast.expr, name: str, value: ast.expr) -> ast.expr:
    keywords = keywords_of(options) | {name: value}
    return ast.Dict([constant(key) if key else None for key in keywords], list(keywords.values()))


def call(printer: Printer, call: code.Invoke) -> ast.expr | None:
    name, operands = call.name.removeprefix("sym_").removesuffix("_symint"), call.operands
    kind = call.receiver.type.kind if call.receiver else ""
    if call.type.kind == "options":
        return _options(printer, call)
    if kind == "options" and not call.arguments and name in _OPTION_READERS:
        key, reading = _OPTION_READERS[name]
        options = printer.value(operands[0])
        return filled(
            reading, keywords_of(options).get(key) or ast.Subscript(options, constant(key))
        )
    if template := _METHODS.get((kind, name, len(call.arguments))):
        match operands:
            case [_, code.Expression(index)] if name == "operator[]" and index.kind == "tensor":
                template = "A[int(B)]"
        return filled(template, *printer.values(operands))
    if name.startswith("operator") and any(x.type.kind == "tensor" for x in operands):
        return _operator(printer, name.removeprefix("operator"), operands)
    if kind == "tensor" and name == "item":
        item = filled("A.item()", printer.value(operands[0]))
        if not call.type.is_number:
            return item if call.type.kind == "scalar" else None
        wide = call.type._replace(
            bits=max(call.type.bits, 64) if call.type.kind == "float" else call.type.bits, name=""
        )
        number = ast.unparse(filled(f"{call.type.kind}(A)", item))
        return printer.value(code.Convert(call.type, code.Verbatim(wide, number)))
    if kind == "tensor" and name == "index" and "TensorIndex" in operands[1].type.name:
        return ast.Subscript(printer.value(operands[0]), subscript(printer, operands[1]))
    if call.qualified in ("c10::isFloatingType", "c10::isComplexType"):
        template = "A.is_floating_point" if "Floating" in name else "A.is_complex"
        return filled(template, printer.value(operands[0]))
    if call.qualified == "at::sum_to" and len(operands) == 2:
        return filled("A.sum_to_size(B)", *printer.values(operands))
    if call.qualified == "c10::promoteTypes":
        return filled("torch.promote_types(A, B)", *printer.values(operands))
    if call.qualified == "c10::typeMetaToScalarType":
        return printer.value(operands[0])
    if call.qualified == "c10::maybe_wrap_dim" and len(operands) == 2:
        return filled("range(max(B, 1))[A]", *printer.values(operands))
    if call.qualified == "c10::GradMode::is_enabled":
        return filled("torch.is_grad_enabled()")
    return _aten(printer, call, name) if call.is_aten else None


def _options(printer: Printer, call: code.Invoke) -> ast.expr | None:
    if call.receiver and call.receiver.type.kind == "tensor":
        return filled('{"dtype": A.dtype, "device": A.device}', printer.value(call.receiver))
    if call.receiver and call.name == "options" and not call.arguments:
        return printer.value(call.receiver)
    if call.name not in _OPTION_SETTERS or (not call.arguments and call.name != "requires_grad"):
        return None
    options = printer.value(call.receiver) if call.receiver else filled("{}")
    values = printer.values(call.arguments) or [constant(True)]
    value = called(filled("torch.device"), values) if len(values) > 1 else values[0]
    return _with_option(options, _OPTION_SETTERS[call.name], value)


def _operator(printer: Printer, sign: str, operands: tuple[code.Expression, ...]) -> ast.expr:
    values = printer.values(operands)
    if len(operands) == 1:
        return filled(f"{sign}A", *values)
    if sign == "=":
        return filled("A.copy_(B)" if operands[1].type.kind == "tensor" else "A.fill_(B)", *values)
    if sign in _IN_PLACE:
        return filled(f"A.{_IN_PLACE[sign]}(B)", *values)
    if operands[0].type.kind != "tensor" and sign in _NUMBER_FIRST:
        # ATen first stores the number in a tensor of the other operand's dtype.
        number = getattr(values[0], "value", None)
        if sign == "-" and number in (0, 1, 2):
            return filled(f"{int(number)} - A", values[1])
        return filled(f"torch.full_like(B, A).{_NUMBER_FIRST[sign]}(B)", *values)
    return filled(f"A {sign} B", *values)


def subscript(printer: Printer, indices: code.Expression) -> ast.expr:
    listed = without_conversions(indices)
    if not isinstance(listed, code.Construct) or not listed.is_literal:
        raise CannotPort("an index that is not a braced list")
    items = [_index(printer, index) for index in listed.arguments]
    return items[0] if len(items) == 1 else ast.Tuple(items)


def _index(printer: Printer, index: code.Expression) -> ast.expr:
    while isinstance(index, code.Convert) and not index.type.is_number:
        index = index.operand
    match index:
        case code.Enumerator(name="Ellipsis") | code.Constant(value="..."):
            return ast.Constant(...)
        case code.Construct(type_, parts) if type_.name.endswith("::Slice"):
            bounds = [None if ast.unparse(x) == "None" else x for x in printer.values(parts)]
            return ast.Slice(*bounds, *[None] * (3 - len(bounds)))
        case code.Construct(type_, (only,)) if type_.name.endswith("::TensorIndex"):
            return _index(printer, only)
    return printer.value(index)


def _aten(printer: Printer, call: code.Invoke, name: str) -> ast.expr | None:
    if call.qualified.rpartition("::")[0] not in ("at", "torch", "at::Tensor"):
        return None
    given = dict(zip(call.parameters, call.arguments, strict=False))
    if len(given) != len(call.arguments) or name.endswith("_outf"):
        return None
    positional: list[ast.expr] = []
    keywords: dict[str, ast.expr] = {}
    output: dict[str, ast.expr] = {}
    if name.endswith("_out") and call.by_reference and not call.receiver:
        name = name.removesuffix("_out")
        if len(call.by_reference) > 1 or not torch_names.is_public(name, is_method=False):
            return None
        output["out"] = printer.value(given.pop(call.parameters[0]))
    for parameter, argument in given.items():
        value = printer.value(argument)
        is_optional = call.parameters.index(parameter) >= call.required
        if argument.type.kind == "options":
            keywords |= keywords_of(value)
        elif keyword.iskeyword(parameter) and not keywords:  # `from`
            positional.append(value)
        elif keywords or is_optional or torch_names.is_keyword_only(name, parameter, call):
            keywords[parameter] = value
        else:
            positional.append(value)
    keywords |= output
    receiver = [printer.value(call.receiver)] if call.receiver else []
    if name in _HAVE_NEW_FORM and (like := _model_tensor(keywords)):
        return called(ast.Attribute(like, f"new_{name}"), positional, keywords)
    if not torch_names.is_public(name, is_method=bool(receiver)):
        op = called(filled(f"torch.ops.aten.{name}"), [*receiver, *positional], keywords)
        return op if torch_names.is_op(name) else None
    owner = receiver[0] if receiver else ast.Name("torch")
    return called(ast.Attribute(owner, name), positional, keywords)


def _model_tensor(keywords: dict[str, ast.expr]) -> ast.expr | None:
    """The tensor whose `new_zeros` or the like gives these options. Removes what it supplies."""
    match keywords.get("device"):
        case ast.Attribute(tensor, "device") if keywords.keys() == {"dtype", "device"}:
            if ast.dump(keywords["dtype"]) == ast.dump(ast.Attribute(tensor, "dtype", ast.Load())):
                del keywords["dtype"]
            del keywords["device"]
            return tensor
    return None
