"""Runs the stages in order, from discovery to the re-check. Writing is the caller's step."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from migrator.core.request import Request
from migrator.model.ops import Op, choose_ops
from migrator.model.project import Project

if TYPE_CHECKING:
    from migrator.core.outcome import Outcome

_LONG_RUN = 20  # sources; from there on, the config that a port needs is told before the analysis


def plan(request: Request, progress: Callable[[str], None] = lambda _: None) -> Outcome:
    """Works out the port in memory. `migrator.output.write.apply` puts its changes on disk."""
    project, ops = discover(request)

    # This loads libclang, which the refusal of an unknown op does not need.
    from migrator.engine.floors import floor_of
    from migrator.engine.preparation import prepare_and_plan
    from migrator.engine.reading.absent_toolkits import early_advice

    floor_of(project, "cpu")  # refuses a bad --target even if there is nothing to port
    if not request.ops and len(project.legacy_sources) >= _LONG_RUN:
        if advice := early_advice(project):
            progress(f"{advice}\nThe analysis goes on without those lines; you need not wait.")
    return prepare_and_plan(project, ops, progress)


def discover(request: Request) -> tuple[Project, list[Op]]:
    """The project and the ops asked for. It is quick, and refuses a bad folder or name."""
    project = Project(request._replace(root=request.root.resolve()))
    if not request.ops:
        return project, project.ops
    unknown = (name for name in request.ops if not any(op.answers_to(name) for op in project.ops))
    lifted = [op for name in unknown for op in _defined_in_python(project, name)]
    return project, choose_ops([*project.ops, *lifted], request.ops, project.unreadable)


def _defined_in_python(project: Project, name: str) -> list[Op]:
    """An earlier port may have moved the op's definition out of C++."""
    texts = (project.text(path) for path in project.files if path.endswith(".py"))
    if not any(name.rpartition("::")[2] in text and "define(" in text for text in texts):
        return []
    return [Op(op, ()) for op in project.python.defined(name)]
