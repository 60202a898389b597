"""Recorded calls, and the file that stores them: a zip of one manifest and one entry per call."""

from __future__ import annotations

import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from migrator.core.errors import MigrateError

FORMAT = 1
_MANIFEST = "manifest.json"
_STORED = {"arguments", "setup"}  # the manifest names the entry of the archive that holds each


@dataclass(frozen=True)
class Call:
    """`target` is the name that Python uses: `ns::op.overload` or `package.module.function`.

    A class stands for its constructor. `Class.method`, `Class.field.fget` and `Class.field.fset`
    take the object first.
    """

    target: str
    device: str  # a device type, or "any" for a call without tensors
    quantized: bool
    parameters: list[str]  # their names, as far as they are known
    required: int  # how many of them have no default
    autocast: str | None  # the dtype, if autocast was on
    form: str  # alike for calls that differ only in sizes, dtypes, strides and values
    arguments: bytes  # (args, kwargs), as torch.save writes them
    raised: bool = False
    setup: bytes = b""  # the earlier calls that made the C++ objects among the arguments

    @property
    def backend(self) -> str:
        return f"quantized {self.device}" if self.quantized else self.device


@dataclass
class Recording:
    modules: list[str] = field(default_factory=list)  # the project's, in the order of their import
    calls: list[Call] = field(default_factory=list)

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            calls = []
            for number, call in enumerate(self.calls):
                entry = asdict(call) | {"arguments": f"{number}.pt"}
                archive.writestr(entry["arguments"], call.arguments)
                if entry.pop("setup"):
                    entry["setup"] = f"{number}.setup.pt"
                    archive.writestr(entry["setup"], call.setup)
                calls.append(entry)
            manifest = {"format": FORMAT, "modules": self.modules, "calls": calls}
            archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))

    def add(self, other: Recording) -> None:
        self.modules = list(dict.fromkeys([*self.modules, *other.modules]))
        self.calls += other.calls

    @classmethod
    def load(cls, path: Path) -> Recording:
        try:
            with zipfile.ZipFile(path) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["format"] != FORMAT:
                    raise MigrateError(
                        f"{path} has format {manifest['format']}, and this migrate reads format "
                        f"{FORMAT}; record it again with --save-calls"
                    )
                calls = [
                    Call(**entry | {key: archive.read(entry[key]) for key in _STORED & set(entry)})
                    for entry in manifest["calls"]
                ]
                return cls(list(manifest["modules"]), calls)
        except OSError as error:
            raise MigrateError(f"cannot read {path}: {error.strerror}") from None
        except (zipfile.BadZipFile, KeyError, TypeError, ValueError):
            raise MigrateError(
                f"{path} is not a recording, or is damaged; make one with --save-calls"
            ) from None
