"""Replays the ported binary under another environment's torch, which is what a port is for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from migrator.core.verification import Difference, OpResult, Verdict
from migrator.verify.compare import Tolerance, compare
from migrator.verify.messages import Rewordings
from migrator.verify.replay import Case, Replay, replay
from migrator.verify.variants import AS_RECORDED, Mode


def replay_elsewhere(
    interpreter: Path,
    folder: Path,
    cases: list[Case],
    builds: tuple[Replay, Replay],
    tolerance: float,
    unsettled: Collection[str],
) -> tuple[Replay, list[OpResult]]:
    """The recorded calls and their gradients, against the same binary on this torch.

    The other cases would mostly show how ATen itself has changed between the two releases.
    `unsettled` names the ops that differ from themselves.
    """
    old, new = builds
    chosen = [i for i, c in enumerate(cases) if c.variant is AS_RECORDED or _is_gradient(c)]
    recording = Path(new.job.recording)
    other = replay(new.build, recording, [cases[i] for i in chosen], folder, old, interpreter)
    by_op: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for there, here in enumerate(chosen):
        by_op[cases[here].call.target, cases[here].call.backend].append((here, there))
    results = []
    for (op, backend), pairs in sorted(by_op.items()):
        ran = [(i, j) for i, j in pairs if not old.observation(i).skipped]
        settled = [
            (i, j) for i, j in ran if not (op in unsettled or old.observation(i).is_unsettled)
        ]
        found = {
            difference.aspect: replace(difference, case=cases[i].variant.name)
            for i, j in reversed(settled)
            for difference in _differences(old, new, other, i, j, tolerance)
        }
        verdict = Verdict.SAME if settled else Verdict.UNSETTLED if ran else Verdict.NOT_EXERCISED
        label = f"{backend}, torch {other.inventory.torch}"
        verdict = Verdict.DIFFERENT if found else verdict
        results.append(OpResult(op, label, verdict, len(settled), tuple(found.values())))
    return other, results


def _is_gradient(case: Case) -> bool:
    return case.variant.mode is Mode.GRADIENTS


def _differences(
    old: Replay, new: Replay, other: Replay, here: int, there: int, floor: float
) -> Iterator[Difference]:
    """Releases of ATen round differently, and word their errors differently."""
    reference, expected, seen = (
        old.observation(here),
        new.observation(here),
        other.observation(there),
    )
    expected.unrepeatable = reference.unrepeatable
    if expected.error and seen.error:
        return
    noise = {reference.tensors[slot].dtype: spread for slot, spread in reference.noise.items()}
    tolerance = Tolerance(floor, noise).with_rounding()
    rewordings = Rewordings(old.build.tree)
    yield from compare(expected, seen, False, tolerance, rewordings).differences
