"""Prints C++ that uses autograd's context, autocast, guards and the dispatcher."""

from __future__ import annotations

import ast
import keyword
from typing import TYPE_CHECKING

from migrator.api import CannotPort, Span
from migrator.api.python import (
    APPLY,
    BodyPrinter,
    code,
    converted,
    effects,
    message_of,
    syntax,
    warning_message,
)
from migrator_rules.lift.determinism.conditions import FLAGS
from migrator_rules.lift.determinism.gates import ALERT
from migrator_rules.lift.kernels.dispatcher import OpCall, op_call, with_handles_in_place
from migrator_rules.lift.kernels.saved_data import saved_data_use
from migrator_rules.lift.kernels.tidying import tidied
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
    "at::RecordFunction": "torch.profiler.record_function(A)",
    "c10::cuda::CUDAGuard": "torch.cuda.device(A)",
    "c10::cuda::OptionalCUDAGuard": "torch.cuda.device(A)",
}
_DEVICE_GUARDS = ("c10::DeviceGuard", "c10::OptionalDeviceGuard")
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
_STANDARD_EXCEPTIONS = {"std::invalid_argument": "ValueError", "std::out_of_range": "IndexError"}


class KernelPrinter(BodyPrinter):
    """`forward` is given for the methods of a Function, whose context refers to its inputs."""

    def __init__(
        self,
        translation: Translation,
        routine: code.Routine,
        width: int,
        forward: code.Routine | None = None,
    ) -> None:
        super().__init__(tidied(with_handles_in_place(routine), forward), width)
        self._translation, self._forward = translation, forward
        self.stopped_at: list[Span] = []  # the statements with no Python form, innermost first

    def helper(self, name: str, *arguments: ast.expr) -> ast.expr:
        return syntax.called(ast.Name(self._translation.module.helper(name)), arguments)

    def in_place_of(self, statement: code.Statement, error: CannotPort) -> list[str]:
        self.stopped_at.append(statement.span)
        return self._translation.draft_of(statement, error)

    def context_manager(self, guard: code.Declare) -> ast.expr | None:
        name, value = guard.targets[0].type.name, guard.value
        arguments = value.arguments if isinstance(value, code.Construct) else (value,)
        given = [x for x in arguments if x]
        if name in _DEVICE_GUARDS and len(given) == 1:
            return filled("torch.accelerator.device_index(A.index)", self.value(given[0]))
        if name in _GUARDS and (name != "at::RecordFunction" or isinstance(value, code.Constant)):
            if len(given) == _GUARDS[name].endswith("(A)"):
                return filled(
                    _GUARDS[name], *self.values([*map(effects.without_conversions, given)])
                )
        if name == "c10::impl::ExcludeDispatchKeyGuard" and value:
            return self._without_autocast(value)
        return None

    def _without_autocast(self, keys: code.Expression) -> ast.expr:
        match keys:
            case code.Construct(arguments=(inner,)) | code.Convert(operand=inner):
                return self._without_autocast(inner)
            case code.Enumerator(name=key) if key.startswith("Autocast"):
                device = key.removeprefix("Autocast").lower() or "cuda"
                return filled(f'torch.autocast("{device}", enabled=False)')
            case code.Invoke(name="get_autocast_dispatch_key_from_device_type") as call:
                return filled("torch.autocast(A, enabled=False)", *self.values(call.arguments))
            case code.Outer(name="autocast_dispatch_keyset"):
                return filled("torch._C._DisableAutocast()")
        raise CannotPort("a guard that excludes other keys than that of one autocast")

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
        if (saved := saved_data_use(self, value, self._forward)) or not isinstance(
            value, code.Invoke
        ):
            return saved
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
        if value.qualified == "torch::autograd::grad":
            return syntax.called(filled("torch.autograd.grad"), self._gradient_arguments(value))
        if value.qualified == "c10::warn" and (message := warning_message(value)):
            return filled("warnings.warn(A)", message_of(self, message))
        return super().special(value)

    def exception_class(self, name: str) -> str:
        """torch's engine makes a RuntimeError of each standard exception that a backward throws."""
        if name not in _STANDARD_EXCEPTIONS:
            return super().exception_class(name)
        return "RuntimeError" if self._translation.is_in_backward else _STANDARD_EXCEPTIONS[name]

    def _gradient_arguments(self, call: code.Invoke) -> list[ast.expr]:
        """The same as Python's in their order, but for no `grad_outputs` and for `only_inputs`."""
        values = self.values(call.arguments)
        if len(values) > 2 and not (isinstance(values[2], ast.List) and values[2].elts):
            values[2] = filled("A or None", values[2])
        return [*values[:5], *(x for last in values[5:] for x in (ast.Constant(True), last))]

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
        arguments = map(converted, call.arguments, (parameter.type for parameter in parameters))
        values, lists = self.values(list(arguments)), spread_lists(call)
        spread = [ast.Starred(x) if at in lists else x for at, x in enumerate(values)]
        result = syntax.called(syntax.parsed(f"{name}.apply"), spread)
        return ast.Tuple([result]) if returns_one_tensor(forward) else result

    def _context_call(self, context: ast.expr, call: code.Invoke) -> ast.expr:
        if call.name == "get_saved_variables":
            return ast.Attribute(context, "saved_tensors")
        if call.name == "needs_input_grad":
            if (position := self._input_position(call.arguments[0])) is not None:
                return filled(f"A.needs_input_grad[{position}]", context)
            return self.helper("_needs_grad", context, self.value(call.arguments[0]))
        if call.name not in (*_TAKE_TENSORS, "set_materialize_grads"):
            raise CannotPort(f"the call of `{call.qualified}`")
        given = self.value(call.arguments[0])
        match given:
            case ast.Call(ast.Name("list"), [copied]):
                given = copied
        items = given.elts if isinstance(given, ast.List) else [ast.Starred(given)]
        method = ast.Attribute(context, call.name)
        return syntax.called(method, items if call.name in _TAKE_TENSORS else [given])

    def _input_position(self, index: code.Expression) -> int | None:
        """C++ counts only the inputs that are tensors. None if that depends on the call."""
        number = getattr(effects.without_conversions(index), "value", None)
        inputs = self._forward.parameters[1:] if self._forward else ()
        tensors = [at for at, given in enumerate(inputs) if given.type.holds("tensor")]
        if not isinstance(number, int) or number >= len(tensors):
            return None
        shifting = tensors[: number + 1] if number + 1 < len(tensors) else tensors[:number]
        is_fixed = all(inputs[at].type.kind == "tensor" for at in shifting)
        return tensors[number] if is_fixed and inputs[tensors[number]].type.kind != "list" else None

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


def spread_lists(apply: code.Invoke) -> list[int]:
    """The arguments whose items C++ takes as inputs. It does so for no other list than this."""
    types = (argument.type.name for argument in apply.arguments)
    return [at for at, name in enumerate(types) if name == "c10::ArrayRef<at::Tensor>"]


def returns_one_tensor(method: code.Routine) -> bool:
    """Whether each `return` gives a braced list of one."""
    returns = (x.value for x in effects.own_parts(method.body) if isinstance(x, code.Return))
    lists = [effects.without_conversions(value) for value in returns if value]
    return method.result.kind == "list" and all(
        isinstance(x, code.Construct) and x.is_literal and len(x.arguments) == 1 for x in lists
    )
