"""Installs the stand-in in this process, after which `device="mps"` tensors work.

Every ATen op on them runs torch's CPU kernel over the same memory. The autograd engine refuses
such tensors, so tests call a result's `grad_fn` themselves.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch.utils._pytree import tree_map

from tests.mps.standin import build

compiled: list[str] = []  # the source of each library that host code has asked for
_keep_alive: list[object] = []
_forbids_waiting: list[bool] = []
_UNWRITTEN = 0xFF  # as floats, these bytes are NaN


@cache
def install() -> ctypes.CDLL:
    shim = ctypes.CDLL(str(build.shim()), mode=ctypes.RTLD_GLOBAL)
    shim.standin_adopt.argtypes = [ctypes.c_void_p] * 3
    shim.standin_set_max_group.argtypes = [ctypes.c_uint64]
    shim.standin_is_encoding.restype = ctypes.c_bool
    shim.standin_set_compiler(_compile)
    everything, aten = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    everything.fallback(_on_host, "MPS")
    aten.impl("copy_", lambda *args: _on_host(torch.ops.aten.copy_.default, *args), "MPS")
    _keep_alive.extend([everything, aten])
    return shim


@contextmanager
def largest_group(threads: int) -> Iterator[None]:
    """Lowers every pipeline's limit, as heavy use of registers does on a real GPU."""
    install().standin_set_max_group(threads)
    try:
        yield
    finally:
        install().standin_set_max_group(1024)


@contextmanager
def packed_rows() -> Iterator[None]:
    """Makes an error of a 2-D dispatch whose threadgroups could hold more rows than they do."""
    install().standin_want_packed_rows(True)
    try:
        yield
    finally:
        install().standin_want_packed_rows(False)


@contextmanager
def no_waiting() -> Iterator[None]:
    """Makes an error of a copy between the host and the device, which waits for a real GPU."""
    _forbids_waiting.append(True)
    try:
        yield
    finally:
        _forbids_waiting.pop()


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
def _compile(source: bytes) -> int:
    compiled.append(source.decode("latin-1"))
    try:
        answer = str(build.shader(compiled[-1]))
    except Exception as error:  # nothing may be raised through C
        answer = f"!{error}"
    _keep_alive.append(text := ctypes.create_string_buffer(answer.encode()))
    return ctypes.addressof(text)


def _host_alias(tensor: torch.Tensor) -> torch.Tensor:
    buffer = tensor.untyped_storage()
    if buffer.nbytes() == 0:  # it may be an `out` that the op resizes
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
    memory = torch._C._construct_storage_from_data_pointer(
        buffer.data_ptr(), torch.device("cpu"), buffer.nbytes()
    )
    alias = torch.empty(0, dtype=tensor.dtype)
    return alias.set_(memory, tensor.storage_offset(), tensor.shape, tensor.stride())


def _on_host(op: torch._ops.OpOverload, *args: object, **kwargs: object) -> object:
    if op.namespace != "aten":
        raise NotImplementedError(f"{op} has no MPS kernel")
    if install().standin_is_encoding() and not (op.is_view or "empty" in op.name()):
        raise RuntimeError(f"{op} inside a command block would wait for ever")
    if _forbids_waiting and op is torch.ops.aten.copy_.default and args[0].device != args[1].device:
        raise RuntimeError("a copy between the host and the device would wait for the GPU")
    given: list[tuple[torch.Tensor, torch.Tensor]] = []

    def to_host(value: object) -> object:
        if isinstance(value, torch.Tensor):
            given.append((value, _host_alias(value) if value.is_mps else value))
            return given[-1][1]
        return torch.device("cpu") if isinstance(value, torch.device) else value

    def to_device(result: object) -> object:
        if not isinstance(result, torch.Tensor):
            return result
        if result.dtype == torch.float64 and not any(result is alias for _, alias in given):
            raise TypeError("the MPS framework doesn't support float64")
        for original, alias in given:
            if result is alias:
                if original.shape != alias.shape:
                    install().standin_adopt(original._cdata, alias._cdata, None)
                return original
        if op.name().startswith("aten::empty"):
            result.untyped_storage().fill_(_UNWRITTEN)
        owner = given[0][0]._cdata if op.is_view else None
        install().standin_adopt(result._cdata, result._cdata, owner)
        return result

    with torch._C._AutoDispatchBelowADInplaceOrView():
        return tree_map(to_device, op(*tree_map(to_host, args), **tree_map(to_host, kwargs)))
