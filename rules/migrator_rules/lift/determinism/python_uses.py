"""Where a project's Python calls an op, and which functions it registers for it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from migrator.api import MigrateError, Port
from migrator.api.python import Function, PythonFile, dotted

_ASIDE = re.compile(
    r"(^|/)((tests?|testing|examples?|samples?|bench(marks?)?|docs?|tutorials?|gallery)/"
    r"|(test_\w*|\w*_test|conftest)\.py$)"
)
_ALIAS = re.compile(r"(?m)^(\w+)(?: *:[^=\n]+)? *= *(torch\.ops\.[\w.]+) *(?:#.*)?$")


def is_aside(path: str) -> bool:
    """Whether the file is a test, an example or the like, and not part of the package."""
    return bool(_ASIDE.search(path))


class Scripts:
    """The project's Python files. One is parsed only if it may name the op in question."""

    def __init__(self, port: Port) -> None:
        self.workspace = port.workspace
        self._paths = sorted({*port.project.files, *port.workspace.edited})
        self._open: dict[str, PythonFile] = {}

    @cached_property
    def texts(self) -> dict[str, str]:
        found = {}
        for path in self._paths:
            try:
                if path.endswith(".py") and self.workspace.exists(path):
                    found[path] = self.workspace.read(path)
            except MigrateError:  # Python cannot run it either.
                continue
        return found

    @cached_property
    def _exported(self) -> dict[str, str]:
        """The names that a module gives to an op or a namespace, for others to import."""
        marked = (text for text in self.texts.values() if "torch.ops." in text)
        return {name: meaning for text in marked for name, meaning in _ALIAS.findall(text)}

    def uses(self, op: str, *, aside: bool) -> Iterator[Uses]:
        namespace, _, name = op.rpartition("::")
        whole = f"torch.ops.{namespace}"
        aliases = {x: to for x, to in self._exported.items() if f"{to}.".startswith(f"{whole}.")}
        names = [name, *(x for x, to in aliases.items() if to.split(".")[3:4] == [name])]
        for path, text in self.texts.items():
            if not any(each in text for each in names) or (is_aside(path) and not aside):
                continue
            imports = any(re.search(rf"\b{each}\b", text) for each in aliases)
            if imports or re.search(
                rf"ops\.{namespace}\b|\b{namespace}::|[\"']{namespace}[\"']", text
            ):
                if path not in self._open:
                    self._open[path] = PythonFile(self.workspace, path)
                yield Uses(self._open[path], op, aliases)

    def save(self) -> None:
        for file in self._open.values():
            file.save()
        self._open.clear()


class Uses:
    """One op in one file."""

    def __init__(self, file: PythonFile, op: str, exported: dict[str, str]) -> None:
        self.file, self._op, self._exported = file, op, exported
        self._nodes = list(ast.walk(file.tree))
        self._aliases: dict[str, str] = {}
        for node in self._nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                source = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for each in node.names:
                    meaning = exported.get(each.name, source + each.name)
                    self._aliases[each.asname or each.name] = meaning
        for node in self._nodes:
            if (name := _assigned(node)) and self._meaning(name[1]).startswith("torch.ops"):
                self._aliases[name[0]] = self._meaning(name[1])

    def _meaning(self, node: ast.AST) -> str:
        parts = dotted(node).split(".")
        for length in range(len(parts), 0, -1):
            head = ".".join(parts[:length])
            meaning = self._aliases.get(head)
            if not meaning and length > 1 and self._aliases.get(parts[0], "torch") != "torch":
                meaning = self._exported.get(parts[length - 1])
            if meaning:
                return ".".join([meaning, *parts[length:]])
        return ".".join(parts)

    def _is_op(self, node: ast.AST) -> bool:
        wanted = ["torch", "ops", *self._op.split("::")]
        parts = self._meaning(node).split(".")
        return parts[:4] == wanted and len(parts) <= 5

    @cached_property
    def calls(self) -> list[ast.Call]:
        found = [x for x in self._nodes if isinstance(x, ast.Call) and self._is_op(x.func)]
        return sorted(found, key=lambda call: (call.lineno, call.col_offset))

    @cached_property
    def registrations(self) -> list[tuple[ast.Call, list[Function]]]:
        """Calls such as `register_fake("ns::op")`, each with the functions that it is given."""
        functions = {x.name: x for x in self._nodes if isinstance(x, Function)}
        found = []
        for call in self._nodes:
            if isinstance(call, ast.Call) and any(map(self._names_op, call.args[:2])):
                if not re.search("register|impl|fake|meta", dotted(call.func)):
                    continue
                given = [dotted(x) for x in (*call.args, *(each.value for each in call.keywords))]
                owner = self.file.parents[call]
                decorated = [owner] if isinstance(owner, Function) else []
                found.append((call, decorated + [functions[x] for x in given if x in functions]))
        return found

    @cached_property
    def escapes(self) -> list[ast.expr]:
        """The places where the op is handed on as a value, so that its calls cannot be seen."""
        registering = [call for call, _ in self.registrations]
        found = []
        for node in self._nodes:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                parent = self.file.parents[node]
                if isinstance(parent, ast.Attribute) or not self._is_op(node):
                    continue
                called = isinstance(parent, ast.Call) and parent.func is node
                if not (called or _assigned(parent) or parent in registering):
                    found.append(node)
        return list(found)

    def _names_op(self, node: ast.expr) -> bool:
        if isinstance(node, ast.JoinedStr) and isinstance(last := node.values[-1], ast.Constant):
            return str(last.value).rpartition("::")[2] == self._op.rpartition("::")[2]
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value.partition(".")[0] in (self._op, self._op.rpartition("::")[2])
        return self._is_op(node)


def _assigned(node: ast.AST) -> tuple[str, ast.expr] | None:
    match node:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            return (dotted(target), value) if dotted(target) else None
    return None
