"""Turns the two replays into a verdict for each op and backend."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import torch

from migrator.core.verification import SLOWER, Difference, OpResult, Verdict
from migrator.verify.compare import ALERT, Comparison, Tolerance, compare, compare_under
from migrator.verify.lowered import LoweredOps
from migrator.verify.messages import Rewordings, alert_name, core
from migrator.verify.observation import Observation
from migrator.verify.replay import Case, Replay
from migrator.verify.schemas import serves_the_same_calls, without_result_names
from migrator.verify.variants import AS_RECORDED, Mode

# A race or a random number can change these. It cannot change a dtype or a schema.
_MAY_VARY = ("values", "writes", "gradients", "shape")
Alerts = set[tuple[str, str]]  # names and devices


@dataclass
class Judge:
    cases: list[Case]
    old: Replay
    new: Replay
    tolerance: float
    write_script: Callable[[Case, Difference], str]
    alerts_from_python: Callable[[], Alerts]  # costs a further test run, so it is asked last
    replay_old_again: Callable[[list[Case]], Replay]  # in a fresh process
    profile: Callable[[list[Case]], tuple[Replay, Replay]]  # lists the ATen ops of both builds

    def results(self, unbuilt: set[tuple[str, str]]) -> Iterator[OpResult]:
        """`unbuilt` are ops and backends that the sources have, whether or not this build does."""
        by_op: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index, case in enumerate(self.cases):
            by_op[case.call.target, case.call.backend].append(index)
        called = {op for op, _ in by_op}
        for op, backends in self.old.inventory.backends.items():
            for backend in backends or ["any"]:
                if backend != "any" or op not in called:
                    by_op.setdefault((op, backend), [])
        found = {key: self._result(*key, indices) for key, indices in by_op.items()}
        for op, backend in unbuilt - set(found):
            note = "the kernel is not built on this machine"
            found[op, backend] = OpResult(op, backend, Verdict.NOT_EXERCISED, notes=(note,))
        return (found[key] for key in sorted(found))

    def _result(self, op: str, backend: str, indices: list[int]) -> OpResult:
        whole = self._compare_registration(op, backend)
        if any(difference.aspect == "registration" for difference in whole.differences):
            return OpResult(op, backend, Verdict.DIFFERENT, 0, tuple(whole.differences))
        timings = [index for index in indices if self.cases[index].variant.mode is Mode.TIMING]
        traced = [index for index in indices if self.cases[index].variant.tool]
        checks = [index for index in indices if index not in (*timings, *traced)]
        compared, returned, is_unsettled = self._compare_cases(checks, whole)
        works_under = self._compare_tools(traced, whole)
        before_us, after_us = self._times(timings)
        if compared and not returned and not is_unsettled:
            whole.notes.append("the old build refused every call, so only errors were compared")
        verdict = Verdict.SAME if returned else Verdict.NOT_EXERCISED
        if is_unsettled:
            verdict = Verdict.UNSETTLED
            whole.notes.append("the old build gives other results each time, so they prove nothing")
        return OpResult(
            op,
            backend,
            Verdict.DIFFERENT if whole.differences else verdict,
            compared,
            tuple(whole.differences),
            tuple(dict.fromkeys(whole.forced)),
            tuple(dict.fromkeys(whole.notes)),
            before_us,
            after_us,
            is_slower=bool(before_us and after_us and after_us > SLOWER * before_us),
            works_under=works_under,
        )

    def _compare_registration(self, op: str, backend: str) -> Comparison:
        found = Comparison()
        old, new = self.old.inventory, self.new.inventory
        had, has = old.backends.get(op), new.backends.get(op)
        if had is None:
            return found
        if has is None or (backend != "any" and backend in had and not {backend, "any"} & set(has)):
            found.differences.append(Difference("registration", "it exists", "it is missing"))
            return found
        if "any" in had and "any" not in has:
            found.notes.append(f"it served every device, and now only {', '.join(has) or 'none'}")
        before, after = old.schemas.get(op), new.schemas.get(op)
        if before and after and without_result_names(before) != without_result_names(after):
            kinds = found.forced if serves_the_same_calls(before, after) else found.differences
            kinds.append(Difference("schema", before, after))
        return found

    def _compare_cases(self, indices: list[int], whole: Comparison) -> tuple[int, bool, bool]:
        """Adds to `whole`.

        Returns the number of cases compared, whether any reached a kernel, and whether the old
        build differs from itself.
        """
        tolerance = self._tolerance(indices, whole)
        fitting = {i: self.cases[i] for i in indices if not self.cases[i].variant.misfit}
        lowered = LoweredOps(fitting, self.profile)
        compared, returned, is_unsettled = 0, False, False
        for index in indices:
            case, old = self.cases[index], self.old.observation(index)
            is_unsettled |= old.is_unsettled and case.variant is AS_RECORDED
            if old.skipped:
                whole.notes += [old.skipped] * (case.variant is AS_RECORDED)
                continue
            new = self.new.observation(index)
            found = compare(old, new, case.variant.misfit, tolerance, self._rewordings)
            if found.differences and not whole.differences and index in fitting:
                near = compare(old, new, False, tolerance.with_rounding(), self._rewordings)
                if not near.differences and (change := lowered.forced_rounding(index)):
                    found = replace(near, forced=[*near.forced, change])
            if found.lost_alert:
                self._look_for_alert(found.lost_alert, case, found)
            compared += 1
            returned |= old.returned and not case.variant.misfit
            whole.forced += found.forced
            whole.notes += found.notes
            for difference in found.differences:
                # One fault shows in many cases. The first, and plainest, stands for them.
                if any(difference.aspect == known.aspect for known in whole.differences):
                    continue
                if difference.aspect in _MAY_VARY and (is_unsettled or self._varies(case, old)):
                    is_unsettled = True
                    continue
                whole.differences.append(self._with_script(case, difference))
        return compared, returned, is_unsettled

    def _compare_tools(self, indices: list[int], whole: Comparison) -> tuple[str, ...]:
        """Adds to `whole`. Returns the tools under which every call works on the new build."""
        works: dict[str, bool] = {}
        for index in indices:
            case, old, new = (
                self.cases[index],
                *(x.observation(index) for x in (self.old, self.new)),
            )
            if not old.skipped:
                tool = case.variant.tool
                works[tool] = works.get(tool, True) and new.works
                found = compare_under(tool, old, new)
                whole.notes += found.notes
                if all(known.aspect != tool for known in whole.differences):
                    whole.differences += [self._with_script(case, x) for x in found.differences]
        return tuple(tool for tool, always in works.items() if always)

    def _with_script(self, case: Case, difference: Difference) -> Difference:
        named = replace(difference, case=case.variant.name)
        return replace(named, script=self.write_script(case, named))

    def _varies(self, case: Case, old: Observation) -> bool:
        """A library that seeds itself once may repeat its results only within one process."""
        return old.is_unsettled or old.differs_from(self.replay_old_again([case]).observation(0))

    def _tolerance(self, indices: list[int], whole: Comparison) -> Tolerance:
        noise: dict[torch.dtype, float] = {}
        for seen in map(self.old.observation, indices):
            for slot, spread in seen.noise.items():
                dtype = seen.tensors[slot].dtype
                noise[dtype] = max(spread, noise.get(dtype, 0.0))
        if noise:
            whole.notes.append("the old build's rounding varies between runs; it set the tolerance")
        return Tolerance(self.tolerance, noise)

    def _look_for_alert(self, name: str, case: Case, found: Comparison) -> None:
        def among(alerts: Alerts) -> bool:
            return any(name == alert and case.call.device in (on, "any") for alert, on in alerts)

        before = f"a direct call of the op alerts for {name}"
        if among(self._alerts_in_replay) or among(self._alerts_in_tests):
            found.forced.append(Difference(ALERT, before, "its Python caller alerts instead"))
        else:
            found.differences.append(Difference(ALERT, before, "no call that ran alerts for it"))

    def _times(self, indices: list[int]) -> tuple[float | None, float | None]:
        """Of the call that the port slowed most."""
        times = ([x.observation(i).microseconds for x in (self.old, self.new)] for i in indices)
        pairs = [(before, after) for before, after in times if before and after]
        return max(pairs, key=lambda pair: pair[1] / pair[0]) if pairs else (None, None)

    @cached_property
    def _rewordings(self) -> Rewordings:
        return Rewordings(self.old.build.tree)

    @cached_property
    def _alerts_in_replay(self) -> Alerts:
        names = (
            (alert_name(core(self.new.observation(index).error)), case.call.device)
            for index, case in enumerate(self.cases)
            if case.variant.mode is Mode.DETERMINISTIC
        )
        return {(name, device) for name, device in names if name}

    @cached_property
    def _alerts_in_tests(self) -> Alerts:
        return self.alerts_from_python()
