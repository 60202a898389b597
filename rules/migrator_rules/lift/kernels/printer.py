"""Prints C++ that uses autograd's context, autocast, guards and the dispatcher."""

from __future__ import annotations

import ast
import keyword
import re
from typing import TYPE_CHECKING

from migrator.api import CannotPort
from migrator.api.python import APPLY, BodyPrinter, code, converted, effects, syntax
from migrator_rules.lift.determinism.conditions import FLAGS
from migrator_rules.lift.determinism.gates import ALERT
from migrator_rules.lift.kernels.dispatcher import OpCall, op_call, with_handles_in_place
from migrator_rules.lift.kernels.tidying import with_unpacking
from migrator_rules.lift.registering.schemas import schema_of

if TYPE_CHECKING:
    from migrator_rules.lift.kernels.translation import Translation

filled = syntax.filled
BELOW_AUTOGRAD = {
    "at::AutoDispatchBelowADInplaceOrView": "torch._C._AutoDispatchBelowADInplaceOrView()",
    "at::AutoDispatchBelowAutograd": "torch._C._AutoDispatchBelowAutograd()",
    "at::AutoNonVariableTypeMode": "torch._C._AutoDispatchBelowADInplaceOrView()",
}
_GUARDS = BELOW_AUTOGRAD | {
    "c10::NoGradGuard": "torch.no_grad()",
    "c10::AutoGradMode": "torch.set_grad_enabled(A)",
    "c10::cuda::CUDAGuard": "torch.cuda.device(A)",
    "c10::cuda::OptionalCUDAGuard": "torch.cuda.device(A)",
}
_FUNCTIONS = {
    "at::device_of": "A.device",
    "at::autocast::get_autocast_dtype": "torch.get_autocast_dtype(A)",
    "at::autocast::get_lower_precision_fp_from_device_type": "torch.get_autocast_dtype(A)",
    "at::autocast::get_autocast_gpu_dtype": 'torch.get_autocast_dtype("cuda")',
    "at::autocast::get_autocast_cpu_dtype": 'torch.get_autocast_dtype("cpu")',
    "at::autocast::is_autocast_enabled": "torch.is_autocast_enabled(A)",
    "at::Context::alertNotDeterministic": f"{ALERT}(A)",
    **{f"at::Context::{name}": python for name, python in FLAGS.items()},
}
_TAKE_TENSORS = ("save_for_backward", "mark_dirty", "mark_non_differentiable")
# What Python's context has already, so that saved data cannot take the name.
_CONTEXT_ATTRIBUTES = re.compile(
    r"_.*|apply.*|name|metadata|(maybe_clear_)?saved_(tensors|variables|for_forward)|save_for_\w+"
    r"|to_save|needs_input_grad|next_functions|requires_grad|(mark_)?non_differentiable|mark_\w+"
    r"|dirty_tensors|(set_)?materialize_grads|register_(pre)?hook"
)


class KernelPrinter(BodyPrinter):
    """`forward` is given for the methods of a Function, whose context refers to its inputs."""

    def __init__(
        self,
        translation: Translation,
        routine: code.Routine,
        width: int,
        forward: code.Routine | None = None,
    ) -> None:
        super().__init__(with_unpacking(with_handles_in_place(routine), forward), width)
        self._translation, self._forward = translation, forward

    def helper(self, name: str, *arguments: ast.expr) -> ast.expr:
        return syntax.called(ast.Name(self._translation.module.helper(name)), arguments)

    def in_place_of(self, statement: code.Statement, error: CannotPort) -> list[str]:
        return self._translation.draft_of(statement, error)

    def context_manager(self, guard: code.Declare) -> ast.expr | None:
        name, value = guard.targets[0].type.name, guard.value
        arguments = value.arguments if isinstance(value, code.Construct) else (value,)
        if name in _GUARDS:
            given = [effects.without_conversions(x) for x in arguments if x]
            return filled(_GUARDS[name], *self.values(given))
        if name == "c10::impl::ExcludeDispatchKeyGuard" and value:
            keys = [x for x in value.walk() if not isinstance(x, code.Construct | code.Convert)]
            match keys:
                case [code.Enumerator(name=key)] if key.startswith("Autocast"):
                    device = key.removeprefix("Autocast").lower() or "cuda"
                    return filled(f'torch.autocast("{device}", enabled=False)')
            raise CannotPort("a guard that excludes other keys than that of one autocast")
        return None

    def result(self, value: code.Expression) -> ast.expr:
        """Python's Function returns a tuple, or its one tensor, where C++ returns a list."""
        result = self.value(value)
        if self._forward is None or self.routine.result.kind != "list":
            return result
        if not isinstance(result, ast.List | ast.Tuple):
            return filled("tuple(A)", result)
        is_bare = returns_one_tensor(self.routine) and len(result.elts) == 1
        return result.elts[0] if is_bare else ast.Tuple(result.elts)

    def special(self, value: code.Expression) -> ast.expr | None:
        if not isinstance(value, code.Invoke):
            return None
        translation, source = self._translation, self.routine.source
        if found := op_call(translation.program, value, source):
            translation.lifted += found.through
            return self.op(found)
        if value.qualified == APPLY:
            return self._applied(value)
        if value.target and not value.receiver:
            function = translation.callee(value, self.routine)
            return syntax.called(syntax.parsed(function), self.values(value.arguments))
        if value.receiver and value.receiver.type.kind == "context":
            return self._context_call(self.value(value.receiver), value)
        if value.qualified in _FUNCTIONS:
            return filled(_FUNCTIONS[value.qualified], *self.values(value.arguments))
        if value.qualified == "at::autocast::cached_cast":
            return self._cast(*value.arguments)
        if value.qualified == "at::autocast::promote_type":
            dtype, device, *rest = value.arguments
            if device.type.kind == "device_type" and all(x.type.kind == "tensor" for x in rest):
                given = self.values([dtype, device])
                return self.helper("_widest", *given, ast.List(self.values(rest)))
        if value.name == "any_variable_requires_grad":
            return self._any_requires_grad(self.value(value.arguments[0]))
        if value.name == "isNone" and value.receiver and (saved := self._saved(value.receiver)):
            return filled("getattr(A, B, None) is None", saved.value, ast.Constant(saved.attr))
        return self._saved(value) or super().special(value)

    def op(self, call: OpCall) -> ast.expr:
        schema = schema_of(self._translation.program.port, call.name)
        namespace, _, name = call.name.partition("::")
        if any(map(keyword.iskeyword, (namespace, *name.split(".")))):
            raise CannotPort(f"Python cannot name the op {call.name}")
        values = self.values(call.arguments)
        named = [x.name for x in schema.arguments if x.is_keyword_only] if schema else []
        split = len(values) - len(named)
        keywords = dict(zip(named, values[split:], strict=True))
        return syntax.called(
            syntax.parsed(f"torch.ops.{namespace}.{name}"), values[:split], keywords
        )

    def _applied(self, call: code.Invoke) -> ast.expr:
        name, forward = self._translation.function_class(call, self.routine)
        parameters = forward.parameters[1:]
        if len(parameters) != len(call.arguments):
            raise CannotPort("an `apply` that leaves out an argument of `forward`")
        arguments = map(converted, call.arguments, (parameter.type for parameter in parameters))
        result = syntax.called(syntax.parsed(f"{name}.apply"), self.values(list(arguments)))
        return ast.Tuple([result]) if returns_one_tensor(forward) else result

    def _saved(self, value: code.Expression) -> ast.Attribute | None:
        """`ctx->saved_data["name"]` is an attribute of Python's context."""
        match value:
            case code.Invoke(
                receiver=code.Member(owner=context, name="saved_data"), arguments=(key,)
            ) if value.name in ("operator[]", "at") and context.type.kind == "context":
                name = getattr(effects.without_conversions(key), "value", None)
                if not isinstance(name, str) or not re.fullmatch(r"[\w .-]+", name, re.ASCII):
                    raise CannotPort("saved data whose name is no plain string")
                is_plain = name.isidentifier() and not keyword.iskeyword(name)
                if not is_plain or _CONTEXT_ATTRIBUTES.fullmatch(name):
                    name = "data_" + re.sub(r"\W", lambda mark: f"_{ord(mark[0])}_", name)
                return ast.Attribute(self.value(context), name)
        return None

    def _context_call(self, context: ast.expr, call: code.Invoke) -> ast.expr:
        if call.name == "get_saved_variables":
            return ast.Attribute(context, "saved_tensors")
        if call.name == "needs_input_grad":
            return filled(f"A.needs_input_grad[{self._input_position(call.arguments[0])}]", context)
        if call.name not in (*_TAKE_TENSORS, "set_materialize_grads"):
            raise CannotPort(f"the call of `{call.qualified}`")
        given = self.value(call.arguments[0])
        items = given.elts if isinstance(given, ast.List) else [ast.Starred(given)]
        method = ast.Attribute(context, call.name)
        return syntax.called(method, items if call.name in _TAKE_TENSORS else [given])

    def _input_position(self, index: code.Expression) -> int:
        """C++ counts only the inputs that are tensors, and Python counts them all."""
        number = getattr(effects.without_conversions(index), "value", None)
        inputs = self._forward.parameters[1:] if self._forward else ()
        tensors = [at for at, given in enumerate(inputs) if given.type.holds("tensor")]
        if not isinstance(number, int) or number >= len(tensors):
            raise CannotPort("a `needs_input_grad` whose index is no constant that names a tensor")
        shifting = tensors[: number + 1] if number + 1 < len(tensors) else tensors[:number]
        if any(inputs[at].type.kind == "optional" for at in shifting):
            raise CannotPort("a `needs_input_grad` whose meaning depends on an optional input")
        return tensors[number]

    def _cast(
        self, dtype: code.Expression, value: code.Expression, device: code.Expression | None = None
    ) -> ast.expr:
        if not value.type.holds("tensor"):
            return self.value(value)
        device_type = self.value(device) if device else ast.Constant("cuda")
        if value.type.kind != "list":
            return self.helper("_autocast", self.value(value), self.value(dtype), device_type)
        cast = self.helper("_autocast", ast.Name("_item"), self.value(dtype), device_type)
        return filled("[A for _item in B]", cast, self.value(value))

    def _any_requires_grad(self, tensors: ast.expr) -> ast.expr:
        match tensors:
            case ast.List([ast.Name() as only]):
                return filled("A is not None and A.requires_grad", only)
        return filled("any(_item is not None and _item.requires_grad for _item in A)", tensors)


def returns_one_tensor(method: code.Routine) -> bool:
    """Whether each `return` gives a braced list of one."""
    returns = (x.value for x in effects.own_parts(method.body) if isinstance(x, code.Return))
    lists = [effects.without_conversions(value) for value in returns if value]
    return method.result.kind == "list" and all(
        isinstance(x, code.Construct) and x.is_literal and len(x.arguments) == 1 for x in lists
    )
