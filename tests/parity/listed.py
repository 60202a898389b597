"""Which differences from eager torch the words of the port's own report cover."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import torch

from tests.parity.recording import tensors_in


def _always(arguments):
    return True


def _has_sparse(arguments):
    return any(tensor.layout != torch.strided for tensor in tensors_in(arguments))


def _is_empty(arguments):
    inputs = {name: value for name, value in arguments.items() if name != "out"}
    return any(tensor.numel() == 0 for tensor in tensors_in(inputs))


def _has_nan(arguments):
    return arguments["self"].isnan().any()


def _has_complex_number(arguments):
    return any(isinstance(value, complex) for value in arguments.values())


def _has_non_finite_number(arguments):
    return any(isinstance(x, float) and not math.isfinite(x) for x in arguments.values())


def _has_negative_number(arguments):
    return any(isinstance(x, int | float) and x < 0 for x in arguments.values())


class Listed(NamedTuple):
    words: str  # in a change that the report gives at the call
    kinds: tuple[str, ...]
    detail: str = ""  # a pattern that the difference must match too
    applies: Callable = _always  # to the sample's arguments


_NON_FINITE = ("non-finite", "gradient non-finite")
LISTED = [
    Listed("arrives as RuntimeError", ("error type",), "became RuntimeError"),
    Listed("round a gradient", ("gradient rounding",)),
    Listed("zero the other sign", ("zero sign",)),
    Listed("a number that is infinite or NaN", _NON_FINITE, applies=_has_non_finite_number),
    Listed("refuse sparse", ("raises",), applies=_has_sparse),
    Listed("word an error differently", ("error text",)),
    Listed("where a tensor is empty", ("raises", "accepts"), applies=_is_empty),
    Listed("overlapping operands", ("accepts",), "single memory location"),
    Listed("no kernel for", ("accepts",), "not implemented for|not supported|Could not run"),
    Listed("no kernel for", ("accepts",), applies=_has_sparse),
    Listed("no kernel for", ("accepts",), "but got c10::complex<float> instead"),
    Listed("overflows the dtype", ("accepts",), "without overflow"),
    Listed("holds a complex number", ("rounding", "raises"), applies=_has_complex_number),
    Listed("beside bfloat16", ("dtype",), "bcomplex32 became torch.complex64"),
    Listed("`out` of another dtype", ("accepts",), "out tensor to have dtype"),
    Listed("resized `out`", ("strides",)),
    Listed("fixes symbolic sizes", ("tracing",), r"became \{"),
    Listed("another dtype, may round", ("rounding",)),
    # From the rows of lowerings.toml.
    Listed("computed another way", ("rounding",)),
    Listed("cannot resize the tensor", ("raises",), "cannot resize variables"),
    Listed("cannot always trace", ("tracing",)),
    Listed("spread an infinity or a NaN", _NON_FINITE),
    Listed("overflow differently", _NON_FINITE),
    Listed("a NaN input passes its gradient", ("gradient values",), applies=_has_nan),
    Listed("with a negative scale", ("gradient values",), applies=_has_negative_number),
]


def is_listed(difference, arguments, changes):
    return any(
        difference.kind in listed.kinds
        and any(listed.words in change for change in changes)
        and re.search(listed.detail, difference.detail)
        and listed.applies(arguments)
        for listed in LISTED
    )
