"""Runs a call two ways, and names each way in which a caller could tell them apart."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from tests.parity.recording import copied, tensors_in

ROUNDING_EPSILONS = 16  # relative to the largest magnitude among the inputs and the result
_NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}


class Difference(NamedTuple):
    kind: str
    detail: str


@dataclass
class Observed:
    error: Exception | None = None
    results: list = field(default_factory=list)
    inputs: list = field(default_factory=list)  # as they are after the call
    gradients: list | Exception | None = None


def _as_tensor(result):
    if isinstance(result, torch.dtype):
        return torch.zeros(0, dtype=result)
    if type(result) in _NUMBER_DTYPES:
        return torch.tensor(result, dtype=_NUMBER_DTYPES[type(result)])
    return result


def is_differentiable(tensor):
    return tensor.layout == torch.strided and (tensor.is_floating_point() or tensor.is_complex())


def observe(run, arguments, *, grad=False, overwrite=None):
    """`overwrite` is "results" or "inputs": those are written to between forward and backward."""
    leaves = []

    def fresh(tensor):
        copy = copied(tensor)
        if not (grad and is_differentiable(copy)):
            return copy
        leaves.append(copy.requires_grad_())
        return copy.clone()

    arguments = tree_map_only(torch.Tensor, fresh, arguments)
    torch.default_generator.manual_seed(0)
    try:
        results = [
            _as_tensor(argument) for argument in tree_leaves(run(arguments)) if argument is not None
        ]
    except Exception as error:
        return Observed(error)
    seen = Observed(None, results, tensors_in(arguments))
    if outputs := [
        result for result in results if result.requires_grad and is_differentiable(result)
    ]:
        for tensor in getattr(seen, overwrite) if overwrite else ():
            torch.autograd.graph.increment_version(tensor)
        weights = [torch.linspace(1, 2, x.numel()).to(x.dtype).view(x.shape) for x in outputs]
        try:
            seen.gradients = torch.autograd.grad(outputs, leaves, weights, materialize_grads=True)
        except Exception as error:
            seen.gradients = error
    return seen


def _plain(tensor):
    """The values as real numbers in a dense tensor."""
    tensor = tensor.detach()
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    tensor = tensor.resolve_conj().resolve_neg()
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _magnitude(tensors):
    finite = (_plain(x).double().nan_to_num(0, 0, 0).abs() for x in tensors if x.numel())
    return max((values.max().item() for values in finite), default=0)


def _values(old, new, inputs):
    """None if the bits agree, apart from those of a NaN."""
    if old.is_meta or not old.numel():
        return None
    old, new = _plain(old), _plain(new)
    if not old.is_floating_point():
        return None if torch.equal(old, new) else "values"
    eps, old, new = torch.finfo(old.dtype).eps, old.double(), new.double()
    same = (old == new) | (old.isnan() & new.isnan())
    if same.all():
        return "zero sign" if ((old == 0) & (old.signbit() != new.signbit())).any() else None
    # An integer input becomes float32 on its way through an op.
    eps = max([eps, *(torch.finfo(torch.result_type(x, 1.0)).eps for x in inputs)])
    close = (old - new).abs() <= ROUNDING_EPSILONS * eps * _magnitude([old, *inputs])
    if (same | close).all():
        return "rounding"
    return "values" if (~(same | close) & old.isfinite() & new.isfinite()).any() else "non-finite"


def _strides(tensor):
    """Those that say where an element is."""
    if tensor.layout != torch.strided or not tensor.numel():
        return None
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def _aliasing(tensor, inputs):
    shared = [(tensor is argument, torch._C._is_alias_of(tensor, argument)) for argument in inputs]
    return shared, tensor._is_view(), tensor.is_conj()


def _tensors(old, new, has_values):
    for before, after in zip([*old.results, *old.inputs], [*new.results, *new.inputs], strict=True):
        for kind in ("dtype", "shape", "layout", "device", "requires_grad"):
            if getattr(before, kind) != getattr(after, kind):
                yield Difference(kind, f"{getattr(before, kind)} became {getattr(after, kind)}")
                return
        if _strides(before) != _strides(after):
            yield Difference("strides", f"{before.stride()} became {after.stride()}")
        if (was := _aliasing(before, old.inputs)) != (now := _aliasing(after, new.inputs)):
            yield Difference("aliasing", f"{was} became {now}")
        if has_values and (kind := _values(before, after, old.inputs)):
            yield Difference(kind, _first_unequal(before, after))


def _first_unequal(old, new):
    pairs = zip(_plain(old).flatten().tolist(), _plain(new).flatten().tolist(), strict=True)
    unequal = [(at, a, b) for at, (a, b) in enumerate(pairs) if repr(a) != repr(b)]
    unequal.sort(key=lambda item: abs(item[1] - item[2]) < 1e-3 * abs(item[1]))
    return "; ".join(f"[{at}] {a} became {b}" for at, a, b in unequal[:3])


def _message(error):
    return str(error).partition("\nException raised from")[0].strip()


def _errors(old, new):
    if old is None or new is None:
        yield Difference("raises" if new else "accepts", _message(old or new))
    elif type(old) is not type(new):
        yield Difference("error type", f"{type(old).__name__} became {type(new).__name__}: {old}")
    if old and new and _message(old) not in str(new):
        yield Difference("error text", f"{_message(old)} became {_message(new)}")


def _gradients(old, new):
    if isinstance(new.gradients, Exception) and not isinstance(old.gradients, Exception):
        yield Difference("backward raises", _message(new.gradients))
    elif isinstance(old.gradients, tuple) and new.gradients:
        for before, after in zip(old.gradients, new.gradients, strict=True):
            if (kind := _values(before, after, old.inputs)) not in (None, "zero sign"):
                yield Difference(f"gradient {kind}", _first_unequal(before, after))


def differences(old, new, *, has_values=True):
    """`has_values` is false for an op whose result is uninitialised memory."""
    if old.error or new.error:
        return list(_errors(old.error, new.error))
    if len(old.results) != len(new.results):
        return [Difference("shape", f"{len(old.results)} results became {len(new.results)}")]
    found = list(_tensors(old, new, has_values))
    return found + list(_gradients(old, new)) if has_values else found


def fixed_sizes(run, arguments):
    """The symbolic sizes that the call turns into constants, or the error that it raises."""
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    mode = FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)
    arguments = tree_map_only(torch.Tensor, lambda x: mode.from_tensor(x.clone()), arguments)
    sizes = [size for tensor in tensors_in(arguments) for size in tensor.shape]
    try:
        with mode:
            run(arguments)
    except Exception as error:
        return error
    return {at for at, x in enumerate(sizes) if isinstance(x, int) or x.node.expr.is_number}
