"""The figures in docs/performance.md."""

import nox

from sessions.builds import FORMS, built, python
from sessions.toolchain import builds_cuda, machine


def _devices():
    return ["cpu", "cuda"] if builds_cuda() and machine().gpu else ["cpu"]


def _tool(session):
    yield ["benchmarks.tool"], {}


def _kernels(session):
    for device in _devices():
        yield ["benchmarks.kernels", device], {"PYTHONPATH": str(built(session, "stable"))}


def _calls(session):
    for device in _devices():
        yield ["benchmarks.calls", device, *(built(session, form) for form in FORMS)], {}
    yield ["benchmarks.tiny_calls"], {}


def _compile(session):
    yield ["benchmarks.compile_time"], {}


PARTS = {"tool": _tool, "kernels": _kernels, "calls": _calls, "compile": _compile}


@nox.session(python=False, default=False)
def bench(session):
    """Time the tool, the kernels, the ported calls and their compile. Name parts after --."""
    if unknown := set(session.posargs) - PARTS.keys():
        session.error(f"Unknown part {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    missed = []
    for part in session.posargs or PARTS:
        for arguments, env in PARTS[part](session):
            try:
                python(session, "-m", *arguments, env=env)
            except nox.command.CommandFailed:
                missed.append(part)
    if missed:
        session.error(f"Failed or missed a target: {', '.join(missed)}")
