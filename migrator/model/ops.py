"""Groups registrations into ops: a forward with its backward, on each backend."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from migrator.core.errors import MigrateError
from migrator.model.registrations import Registration
from migrator.model.schema import Schema, parse_schema

# Quantized tensors have no stable form. Their kernels count apart, so as not to hold the others.
QUANTIZED = "quantized"
_BACKWARD = re.compile(r"(^|_)(backward|bwd|bw|grad)(_\w+)?$")
_FORWARD = re.compile(r"(^|_)(forward|fwd|fw)(_\w+)?$")


class Op(NamedTuple):
    name: str  # "namespace::name" of the forward
    registrations: tuple[Registration, ...]

    @property
    def backends(self) -> list[str]:
        kernels = (registration for registration in self.registrations if registration.has_kernel)
        return sorted(set(map(backend_of, kernels))) or ["any"]

    @property
    def schemas(self) -> list[Schema]:
        """Those that the project spells out: of each overload, of the forward and the backward."""
        parsed = (parse_schema(registration.schema) for registration in self.registrations)
        return list(dict.fromkeys(schema for schema in parsed if schema))

    @property
    def kernels(self) -> dict[str, list[Registration]]:
        """By dispatch key, such as "CPU" or "Autograd". The key of a catch-all kernel is ""."""
        by_key: dict[str, list[Registration]] = {}
        for registration in self.registrations:
            if registration.has_kernel:
                by_key.setdefault(registration.key, []).append(registration)
        return by_key

    def keys(self, backend: str) -> tuple[str, ...]:
        """The dispatch keys that count as that backend."""
        kernels = self.kernels.items()
        return tuple(sorted(key for key, found in kernels if backend_of(found[0]) == backend))

    def files(self, backends: Iterable[str]) -> set[str]:
        """The files that register it for those backends; its schema goes with any of them."""
        wanted = {*backends, "any"}
        if not wanted.intersection(self.backends):
            return set()
        return {
            registration.path
            for registration in self.registrations
            if backend_of(registration) in wanted
        }

    def answers_to(self, name: str) -> bool:
        names = {
            self.name,
            _stem(self.name),
            *(registration.op for registration in self.registrations),
        }
        return any(name in (full, full.rpartition("::")[2]) for full in names)


def backend_of(registration: Registration) -> str:
    return QUANTIZED if registration.key.startswith("Quantized") else registration.backend


def _stem(op: str) -> str:
    namespace, _, name = op.rpartition("::")
    name = name.lstrip("_")
    return f"{namespace}::{_FORWARD.sub('', _BACKWARD.sub('', name))}"


def group_ops(registrations: Iterable[Registration]) -> list[Op]:
    by_name: dict[str, list[Registration]] = defaultdict(list)
    for registration in registrations:
        by_name[registration.op].append(registration)
    forwards: dict[str, str] = {}
    for op in sorted(by_name, key=len):
        if not _BACKWARD.search(op.rpartition("::")[2]):
            forwards.setdefault(_stem(op), op)
    grouped: dict[str, list[Registration]] = defaultdict(list)
    for op, found in by_name.items():
        is_backward = _BACKWARD.search(op.rpartition("::")[2])
        grouped[forwards.get(_stem(op), op) if is_backward else op] += found
    return [Op(name, tuple(found)) for name, found in sorted(grouped.items())]


def choose_ops(ops: Sequence[Op], names: Iterable[str], unreadable: Mapping[str, str]) -> list[Op]:
    """A bare name stands for the op in every namespace that has one."""
    chosen: dict[str, Op] = {}
    for name in names:
        found = [op for op in ops if op.answers_to(name)]
        if not found:
            raise MigrateError("\n".join([_unknown(name, ops), *unreadable.values()]))
        chosen.update((op.name, op) for op in found)
    return list(chosen.values())


def _unknown(name: str, ops: Sequence[Op]) -> str:
    from difflib import get_close_matches

    known = sorted({op.name if "::" in name else op.name.rpartition("::")[2] for op in ops})
    if not known:
        return (
            f"no op named {name!r}: nothing in this project registers an op with TORCH_LIBRARY, "
            "PYBIND11_MODULE or RegisterOperators; name the project's folder with -C"
        )
    near = (
        get_close_matches(name, known)
        or [candidate for candidate in known if name in candidate][:3]
    )
    if near:
        return f"no op named {name!r}; did you mean {' or '.join(near)}?"
    more = ", ... (`migrate scan` lists them all)" if len(known) > 12 else ""
    return f"no op named {name!r}; this project has {', '.join(known[:12])}{more}"
