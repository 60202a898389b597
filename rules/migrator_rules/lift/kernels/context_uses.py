"""Takes the uses of autograd's context and lists out of the statements that stay in C++."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api.python import QUERIES, code, effects
from migrator_rules.lift.kernels.private_ops import can_cross, can_return
from migrator_rules.lift.kernels.stretches import Stretch, Stretches
from migrator_rules.lift.kernels.tidying import known_length
from migrator_rules.lift.program import calls_in

_SAVED = r"\w+->get_saved_variables\(\)"


class ContextUses:
    """Python fills in the context before it calls the stretch, or after it if it must.

    `computed` holds the variables that the stretch has to give back for that.
    """

    def __init__(
        self, stretches: Stretches, stretch: Stretch, forward: code.Routine | None
    ) -> None:
        self._stretches, self._stretch, self._forward = stretches, stretch, forward
        self._whole = code.Block(stretch.span, stretch.statements)
        self._fixed = {x.name for x in stretch.inputs} - effects.assigned(self._whole)
        self._fixed |= {x.name for x in stretch.inputs if x.type.kind == "context"}
        before_the_end = code.Block(
            stretch.span, stretch.statements[: -1 if stretch.returns else None]
        )
        may_leave = any(isinstance(x, code.Return) for x in effects.own_parts(before_the_end))
        ends_plainly = not stretch.returns or isinstance(stretch.statements[-1], code.Return)
        may_move = stretches.routine is forward and ends_plainly
        may_move &= not (may_leave or stretch.has_branches)
        self.saves = [x for x in stretch.statements if may_move and _only_saves(x)]
        named = (x for save in self.saves for x in save.walk() if isinstance(x, code.Variable))
        self.computed = tuple({x.name: x for x in named if x.name not in self._fixed}.values())
        if self.computed and not self._may_save_afterwards():
            self.saves = [x for x in self.saves if x.variables <= self._fixed]
            self.computed = ()

    def _may_save_afterwards(self) -> bool:
        """Whether the saves are its only uses of the context, and their values last to its end."""
        statements = self._stretch.statements
        others = (y for x in statements if x not in self.saves for y in x.walk())
        if any(isinstance(x, code.Variable) and x.type.kind == "context" for x in others):
            return False
        shared = (x for x in self._whole.walk() if _lends(x))
        if any(save.variables & effects.assigned(x) for x in shared for save in self.saves):
            return False
        return all(can_cross(x.type) and can_return(x.type) for x in self.computed) and not any(
            save.variables & effects.assigned(later)
            for index, save in enumerate(statements)
            if save in self.saves
            for later in statements[index + 1 :]
        )

    def as_parameters(self, text: str) -> tuple[str, dict[str, code.Expression]]:
        """Python reads `grads[0]` and `ctx->saved_data["n"].toInt()`, and passes their values."""
        taken = set(self._stretches.words(self._stretch.span))
        taken |= {x.name for x in self._stretch.inputs}
        names: dict[code.Expression, str] = {}
        given: dict[str, code.Expression] = {}
        for read, pattern, name in self._reads():
            if not read.variables <= self._fixed or not can_cross(read.type):
                continue
            while name in taken:
                name += "_"
            name = names.setdefault(read, name)
            text, count = re.subn(rf"(?<![\w.>]){pattern}", name, text)
            if count:
                given[name] = read
                taken.add(name)
        return text, given

    def _reads(self) -> Iterator[tuple[code.Expression, str, str]]:
        """Each with a pattern of its text, and a name. Only reads that cannot fail count."""
        parts = list(self._whole.walk())
        branches = (x for x in parts if isinstance(x, code.If) or _may_skip(x))
        conditional = {
            id(inner) for branch in branches for x in list(branch.parts())[1:] for inner in x.walk()
        }
        for part in parts:
            is_sure = id(part) not in conditional
            match part:
                case (
                    code.Operate(operator="[]", operands=(items, index))
                    | code.Invoke(name="at", operands=(items, index))
                ) if items.type.kind == "list" and items.type.holds("tensor"):
                    at, name = _constant(index), self._list_name(items)
                    if name and isinstance(at, int) and (is_sure or at < self._length(items)):
                        head = name if isinstance(items, code.Variable) else _SAVED
                        yield part, rf"{head}\s*(\[\s*{at}\s*\]|\.at\({at}\))", f"{name}_{at}"
                case code.Invoke(name="needs_input_grad", arguments=(index,)):
                    at = _constant(index)
                    if isinstance(at, int) and (is_sure or at < self._tensor_inputs()):
                        yield part, rf"\w+->needs_input_grad\({at}\)", f"needs_grad_{at}"
                case code.Invoke(
                    receiver=code.Invoke(receiver=code.Member(name="saved_data"), arguments=(key,))
                ):
                    name = str(_constant(key) or "")
                    if name.isidentifier() and (is_sure or name in self._always_saved()):
                        yield part, rf'\w+->saved_data\["{name}"\]\s*\.{part.name}\(\)', name

    def _list_name(self, items: code.Expression) -> str:
        if isinstance(items, code.Variable):
            return self._stretches.spelled(items)
        return "saved" if getattr(items, "name", "") == "get_saved_variables" else ""

    def _length(self, items: code.Expression) -> int:
        """How many items the list is sure to have."""
        routine = self._stretches.routine
        declarations = (x for x in routine.body.walk() if isinstance(x, code.Declare))
        values = [x.value for x in declarations if items in x.targets and x.value]
        if routine.name == "backward" and items in routine.parameters:
            return 1
        return known_length(values[0] if values else items, self._forward)

    def _tensor_inputs(self) -> int:
        return (
            sum(x.type.kind == "tensor" for x in self._forward.parameters) if self._forward else 0
        )

    def _always_saved(self) -> set[str]:
        statements = effects.flattened(self._forward.body) if self._forward else ()
        return {
            str(_constant(call.arguments[0]))
            for statement in statements
            if isinstance(statement, code.Evaluate)
            for call in calls_in(statement)
            if getattr(call.receiver, "name", "") == "saved_data" and call.arguments
        }


def _lends(part: code.Code) -> bool:
    """Whether it may let later code assign a variable without naming it."""
    if isinstance(part, code.Declare):
        return part.targets[0].type.reference == "mutable"
    return isinstance(part, code.Lambda) or getattr(part, "operator", "") == "&"


def _only_saves(statement: code.Statement) -> bool:
    """Whether it fills in the context, and runs nothing else but queries of tensors."""
    kinds = {x.type.kind for x in statement.walk() if isinstance(x, code.Variable)}
    is_plain = all(
        _is_of_context(call) or _is_query(call) for call in calls_in(statement)
    ) and not any(isinstance(x, code.Lambda | code.Dispatch) for x in statement.walk())
    return isinstance(statement, code.Evaluate) and "context" in kinds and is_plain


def _constant(value: code.Expression) -> object:
    return getattr(effects.without_conversions(value), "value", None)


def _may_skip(part: code.Code) -> bool:
    """Whether what follows its first part may never run."""
    is_loop = isinstance(part, code.Loop | code.ForEach)
    return is_loop or getattr(part, "operator", "") in ("?", "&&", "||")


def _is_of_context(call: code.Invoke) -> bool:
    owner = getattr(call.receiver, "owner", call.receiver)
    return owner is not None and owner.type.kind == "context"


def _is_query(call: code.Invoke) -> bool:
    kind = call.receiver.type.kind if call.receiver else ""
    return (kind, call.name.removeprefix("sym_"), len(call.arguments)) in QUERIES
