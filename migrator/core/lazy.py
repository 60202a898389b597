"""`functools.cached_property` without its lock, which in Python 3.11 costs more than a node."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class lazy(Generic[_T]):
    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> _T:
        value = self._compute(instance)
        setattr(instance, self._name, value)  # unlike a use of `__dict__`, this makes no dict
        return value
