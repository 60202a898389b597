"""Records the calls that a test run makes to the project's ops and C++ functions.

Every record is written at once, as a recording of its own: the tests may crash, or run in
several processes.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import threading
import time
import warnings
from dataclasses import replace
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from migrator.verify.child.watcher import Function, Watcher, patch
from migrator.verify.messages import alert_name
from migrator.verify.recording import Call, Recording

ALERTS = "alerts.txt"
SKIPPED = "skipped.txt"
_TEST_CODE = re.compile(r"(^|\.)(tests?|test_\w*|\w*_test|conftest|__main__)(\.|$)")


def start(home: str, folder: str, *, alerts: bool) -> None:
    """The whole of the `sitecustomize` module that a recorded run gets."""
    (AlertListener if alerts else Recorder)(Path(home), Path(folder)).install()
    hidden = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != folder])
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


class Interceptor(Watcher):
    """Sends each eager call of the project's ops and functions through `intercept`."""

    def __init__(self, home: Path, folder: Path) -> None:
        super().__init__(home)
        self.folder = folder
        self._patched = False
        self._thread = threading.local()

    def intercept(self, target: str, function: Function, args: Any, kwargs: Any) -> Any:
        raise NotImplementedError

    def log(self, name: str, *fields: str) -> None:
        with (self.folder / name).open("a", encoding="utf-8") as file:
            file.write("\t".join(fields) + "\n")

    def library_loaded(self) -> None:
        import torch

        if not self._patched:
            self._patched = True
            for kind in (torch._ops.OpOverload, torch._ops.OpOverloadPacket):
                patch(kind, __call__=self._op_caller(kind.__call__))

    def stand_in(self, name: str, function: Function) -> Function:
        """Stored on a class, a `partial` binds no `self`, and neither did the function."""
        unbound = functools.partial(self.method_stand_in(name, function))
        return functools.update_wrapper(unbound, function)

    def method_stand_in(self, name: str, function: Function) -> Function:
        import torch

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling():
                return function(*args, **kwargs)
            return self._once(name, function, args, kwargs)

        return call

    def _op_caller(self, original: Function) -> Function:
        import torch

        def call(op: Any, /, *args: Any, **kwargs: Any) -> Any:
            overload = None if torch.compiler.is_compiling() else self._overload(op, args, kwargs)
            if overload is None:
                return original(op, *args, **kwargs)
            return self._once(overload.name(), functools.partial(original, op), args, kwargs)

        return call

    def _overload(self, op: Any, args: Any, kwargs: Any) -> Any:
        """The overload that the call means, if it is the project's."""
        import torch

        if isinstance(op, torch._ops.OpOverloadPacket):
            name = op._qualified_op_name
            if not any(known.partition(".")[0] == name for known in self.ops):
                return None
            overloads = op.overloads()
            if len(overloads) > 1:
                try:
                    overloads = [torch._C._jit_resolve_packet(name, *args, **kwargs)]
                except RuntimeError:
                    return None
            op = getattr(op, overloads[0])
        return op if op.name() in self.ops else None

    def _once(self, target: str, function: Function, args: Any, kwargs: Any) -> Any:
        """An op's Python kernels, for autograd or autocast, call the same op again."""
        outer = getattr(self._thread, "target", None)
        if outer == target:
            return function(*args, **kwargs)
        self._thread.target = target
        try:
            return self.intercept(target, function, args, kwargs)
        finally:
            self._thread.target = outer


class Recorder(Interceptor):
    @functools.cached_property
    def _sampler(self) -> Any:
        from migrator.verify.child.sampler import Sampler

        return Sampler(functools.partial(self.log, SKIPPED))

    @functools.cached_property
    def _histories(self) -> Any:
        from migrator.verify.child.histories import Histories

        return Histories(self.classes)

    def intercept(self, target: str, function: Function, args: Any, kwargs: Any) -> Any:
        is_constructor = target in self.classes.values()
        step = self._histories.begin(target, args[is_constructor:], kwargs)
        if step.lost:
            self.log(SKIPPED, target, step.lost)

        def sample(error: Exception | None = None) -> Call | None:
            if step.lost:
                return None
            call: Call | None = self._sampler.sample(target, function, *step.arguments, error)
            return call and replace(call, setup=step.setup())

        kept = sample()
        name = f"{time.time_ns()}-{os.getpid()}-{threading.get_ident()}"
        if kept:
            self._write(name, kept)
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            # A refusal is always worth a replay, and checks come before any write.
            if kept := kept or sample(error):
                self._write(name, replace(kept, raised=True))
            self._histories.finish(step, None, raised=True)
            raise
        self._histories.finish(step, args[0] if is_constructor else result, raised=False)
        return result

    def _write(self, name: str, call: Call) -> None:
        part = self.folder / f"{name}.part"
        Recording(self._project_modules(), [call]).save(part)
        part.replace(part.with_suffix(".zip"))

    def _project_modules(self) -> list[str]:
        """The replay imports these too: they load the libraries and register the gradients."""
        modules, home = list(sys.modules.items()), f"{self.home}{os.sep}"
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}
        inside = [name for name, file in files.items() if str(file).startswith(home)]
        return [name for name in inside if not _TEST_CODE.search(name)]


class AlertListener(Interceptor):
    """Lists the determinism alerts that the project's Python raises, with the device in use."""

    _device = "cpu"

    def install(self) -> None:
        super().install()
        warn = warnings.warn

        def listening(message: Any, category: Any = None, stacklevel: int = 1, **more: Any) -> None:
            name = alert_name(str(message))
            if name:
                self.log(ALERTS, name, self._device_in(sys._getframe(2).f_locals.values()))
            else:
                warn(message, category, stacklevel + 1, **more)

        patch(warnings, warn=listening)

    def library_loaded(self) -> None:
        import torch

        super().library_loaded()
        torch._C._set_deterministic_algorithms(True, warn_only=True)

    def intercept(self, target: str, function: Function, args: Any, kwargs: Any) -> Any:
        self._device = self._device_in([*args, *kwargs.values()])
        return function(*args, **kwargs)

    def _device_in(self, values: Any) -> str:
        """That of the tensors at hand, else that of the last call."""
        from migrator.verify.child.sampler import device_of

        found = device_of(values)
        return self._device if found == "any" else found
