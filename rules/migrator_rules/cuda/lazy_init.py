"""Starts torch's CUDA state by making an empty tensor, in place of `lazyInitCUDA`.

Before:

    at::globalContext().lazyInitCUDA();

After:

    stable_compat::start_device(torch::headeronly::DeviceType::CUDA);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, fix, on_call, replace


@on_call("at::Context::lazyInitCUDA", "at::Context::lazyInitDevice")
def lazy_init(call: Call, unit: Unit) -> Iterator[Finding]:
    device = call.args[0] if call.args else "torch::headeronly::DeviceType::CUDA"
    yield fix(replace(call, f"stable_compat::start_device({device})"))
