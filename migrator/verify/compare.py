"""Compares what one case did on the two builds."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch

from migrator.core.verification import Difference
from migrator.verify.messages import Rewordings, alert_name, core, is_pybind_refusal
from migrator.verify.observation import Observation, distance, epsilon, rounding_limit

ALERT = "determinism alert"
_NOISE_MARGIN = 4  # a few repeats do not show the whole spread
_MESSAGE_SHOWN = 400


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    forced: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lost_alert: str | None = None  # of a direct call; it may have moved to the op's Python caller


@dataclass(frozen=True)
class Tolerance:
    """For one op on one backend, as a share of a tensor's largest value."""

    floor: float
    noise: dict[torch.dtype, float]  # the most by which the old build differed from itself

    def with_rounding(self) -> Tolerance:
        """Wide enough for another order of the same arithmetic."""
        return Tolerance(self.floor, self.noise or {torch.float32: 0.0})

    def of(self, dtype: torch.dtype) -> float:
        if not epsilon(dtype):
            return 0.0
        if not self.noise:
            return self.floor
        # Atomics that were seen to reorder sums in one dtype can do so in all.
        measured = _NOISE_MARGIN * max(self.noise.get(dtype, 0.0), epsilon(dtype))
        return max(self.floor, min(measured, rounding_limit(dtype)))


def compare(
    old: Observation, new: Observation, misfit: bool, tolerance: Tolerance, rewordings: Rewordings
) -> Comparison:
    found = Comparison()
    if old.crash:
        if not new.crash and not misfit:
            found.notes.append("the old build crashes on some inputs that the new one survives")
    elif new.crash or new.skipped:
        if old.error or not misfit:
            found.differences.append(
                Difference("crash" if new.crash else "error", _ending(old), _ending(new))
            )
    elif old.error or new.error:
        _compare_errors(old, new, misfit, rewordings, found)
    if old.returned and new.returned and not misfit:
        _compare_facts(old, new, found)
        _compare_values(old, new, tolerance, found)
        for promise in new.broken_promises:
            if promise in old.broken_promises:
                found.notes.append(f"before and after the port, {promise}")
            else:
                found.differences.append(Difference("schema or fake", "no such fault", promise))
    return found


def compare_under(tool: str, old: Observation, new: Observation) -> Comparison:
    """What worked under a tool must still work, and no tool may newly give other results."""
    found = Comparison()
    is_newly_wrong = new.unlike_eager and not old.unlike_eager
    if not new.skipped and (is_newly_wrong or (old.works and not new.works)):
        found.differences.append(Difference(tool, _outcome(old), _outcome(new)))
    elif new.failed_checks:
        found.notes.append(f"it does not pass opcheck's {', '.join(new.failed_checks)}")
    return found


def _outcome(seen: Observation) -> str:
    if seen.unlike_eager:
        return f"{seen.unlike_eager} is not what eager mode gives"
    return "works" if seen.works else _ending(seen)


def _ending(seen: Observation) -> str:
    if seen.crash or seen.skipped:
        return f"crashes: {seen.crash}" if seen.crash else seen.skipped
    if not seen.error:
        return "returns"
    where = "the backward raises" if seen.phase == "backward" else "raises"
    return f"{where} {seen.error_type}: {core(seen.error)[:_MESSAGE_SHOWN]}"


def _compare_errors(
    old: Observation, new: Observation, misfit: bool, rewordings: Rewordings, found: Comparison
) -> None:
    old_text, new_text = core(old.error), core(new.error)
    old_alert, new_alert = alert_name(old_text), alert_name(new_text)
    if old_alert or new_alert:
        if old_alert and old.phase == "call" and new.phase != "call":
            found.lost_alert = old_alert
        elif old_alert != new_alert:
            found.differences.append(Difference(ALERT, _alerts(old_alert), _alerts(new_alert)))
        return
    changed = Difference("error", _ending(old), _ending(new))
    if not old.error or not new.error or old.phase != new.phase:
        found.differences.append(changed)
    elif is_pybind_refusal(old_text):
        if new.error_type != old.error_type:
            # No caller is known to rely on the refusal of an argument that the replay made up.
            kinds = found.forced if misfit else found.differences
            kinds.append(Difference("exception type", old.error_type, new.error_type))
        elif old_text != new_text:
            texts = "pybind11 refuses arguments that do not fit", "they are refused in other words"
            found.forced.append(Difference("error message", *texts))
    elif old_text != new_text and not (reworded := rewordings.forced(old_text, new_text)):
        found.differences.append(changed)
    else:
        if old_text != new_text and reworded:
            found.forced.append(Difference("error message", *reworded))
        if old.error_type != new.error_type:
            kinds = found.forced if new.error_type == "RuntimeError" else found.differences
            kinds.append(Difference("exception type", old.error_type, new.error_type))


def _alerts(name: str | None) -> str:
    return f"alerts for {name}" if name else "does not alert"


def _compare_facts(old: Observation, new: Observation, found: Comparison) -> None:
    """A slot's first difference explains its others: a new shape brings new strides."""
    for slot, facts in old.facts.items():
        for aspect, value in facts.items():
            now = new.facts.get(slot, {}).get(aspect, value)
            if now != value:
                found.differences.append(Difference(aspect, f"{slot}: {value}", f"{slot}: {now}"))
                break


def _compare_values(
    old: Observation, new: Observation, tolerance: Tolerance, found: Comparison
) -> None:
    for slot, before in old.tensors.items():
        after = new.tensors.get(slot)
        if after is None or (after.dtype, after.shape) != (before.dtype, before.shape):
            continue  # already among the facts
        apart = distance(before, after)
        if slot in old.unrepeatable:
            apart = apart.masked_fill(old.unrepeatable[slot], 0)
            found.notes.append("values that the old build does not repeat were not compared")
        wrong = apart > tolerance.of(before.dtype)
        if wrong.any():
            at = tuple(int(index) for index in wrong.nonzero()[0])
            where = f"{slot}{list(at) or ''}"
            share = f" ({int(wrong.sum())} of {wrong.numel()} values differ)" if at else ""
            found.differences.append(
                Difference(
                    {"input": "writes", "gradient": "gradients"}.get(slot.split()[0], "values"),
                    f"{where} = {before[at].item()}",
                    f"{where} = {after[at].item()}{share}",
                )
            )
