"""Works out the macro settings under which a skipped `#if` branch is compiled."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from migrator.cpp.lex.conditions import condition_of
from migrator.cpp.lex.source import Branch, Directive, Source
from migrator.cpp.parse.dialect import WINDOWS_MACROS

# The compiler's and torch's own: no flag can change them.
_FIXED = re.compile(r"__cplusplus|__has_\w+|TORCH_(VERSION|TARGET|FEATURE|ABI)\w*|true|false")
_TERM = re.compile(r"(!?)(?:defined\(?(\w+)\)?|([A-Za-z_]\w*)(?:(==|>=|<=|>|<|!=)(\d+)\w*)?)")
_STEP = {"==": 0, ">=": 0, "<=": 0, ">": 1, "<": -1, "!=": 1}
_OPPOSITE = {"==": "!=", "!=": "==", ">=": "<", "<": ">=", "<=": ">", ">": "<="}
# A flag of our own, followed by 0 or 1 and a condition. It gives each `#if` with that condition
# that value, whatever the macros say.
_FORCE = "--force="
_NOT_ON_WINDOWS = ("__linux__", "__unix__", "__APPLE__")

# A macro's value, or None to undefine it. A key that starts with `_FORCE` is a forced condition.
Settings = dict[str, str | None]


def flags_for(source: Source, offset: int) -> tuple[str, ...] | None:
    """The -D and -U flags that make the offset active, or None if none can be found."""
    settings: Settings = {}
    for branch in source.branches_at(offset):
        needed = {} if source.is_guard(branch) else settings_for(branch)
        if needed is None:
            return None
        settings |= needed
    return as_flags(settings)


def settings_for(branch: Branch) -> Settings | None:
    """Settings that select the branch in its chain, as far as macros can."""
    settings: Settings = {}
    for directive in branch.chain:
        needed = _settings(directive, directive is branch.chain[-1])
        if needed is None:
            return None
        settings |= needed
    if any(settings.get(name) for name in (*WINDOWS_MACROS, "WIN32")):
        chosen = {name: x for name, x in settings.items() if x != "1" or name not in WINDOWS_MACROS}
        return {**WINDOWS_MACROS, **dict.fromkeys(_NOT_ON_WINDOWS), **chosen}
    return settings


def forcing(branch: Branch) -> Settings:
    """Settings that select the branch in its chain whatever the conditions are."""
    tests = (directive for directive in branch.chain if directive.name != "else")
    return {_forced(test): str(int(test is branch.chain[-1])) for test in tests}


def avoiding(branch: Branch) -> Settings:
    """Settings under which the branch is skipped."""
    own = branch.chain[-1]
    test, wanted = (branch.chain[0], True) if own.name == "else" else (own, False)
    return _settings(test, wanted) or {_forced(test): str(int(wanted))}


def as_flags(settings: Settings) -> tuple[str, ...]:
    return tuple(_flags(settings))


def split_forced(flags: Iterable[str]) -> tuple[list[str], dict[str, bool]]:
    """The flags that a compiler takes, and the value of each forced condition."""
    plain, forced = [], {}
    for flag in flags:
        if flag.startswith(_FORCE):
            forced[flag[len(_FORCE) + 1 :]] = flag[len(_FORCE)] == "1"
        else:
            plain.append(flag)
    return plain, forced


def _forced(directive: Directive) -> str:
    return _FORCE + "".join(condition_of(directive))


def _flags(settings: Settings) -> Iterator[str]:
    for name, value in sorted(settings.items()):
        if name.startswith(_FORCE):
            yield f"{_FORCE}{value}{name.removeprefix(_FORCE)}"
            continue
        yield f"-U{name}"
        if value is not None:
            yield f"-D{name}={value}"


def _settings(directive: Directive, wanted: bool) -> Settings | None:
    return {} if directive.name == "else" else _solve("".join(condition_of(directive)), wanted)


def _solve(condition: str, wanted: bool) -> Settings | None:
    """Settings that give the condition that value. A term that is not understood adds none."""
    for operator, needs_all in (("||", not wanted), ("&&", wanted)):
        terms = _split(condition, operator)
        if len(terms) > 1:
            solved = [_solve(term, wanted) for term in terms]
            found = [settings for settings in solved if settings is not None]
            if needs_all:
                return None if None in solved else {k: v for s in found for k, v in s.items()}
            return next(filter(None, found), found[0] if found else None)
    if condition.startswith("!("):
        return _solve(condition[1:], not wanted)
    if condition.startswith("(") and condition.endswith(")"):
        return _solve(condition[1:-1], wanted)
    if condition.isascii() and condition.isdigit():
        return {} if bool(int(condition)) == wanted else None
    term = _TERM.fullmatch(condition)
    if not term or _FIXED.fullmatch(term[2] or term[3]):
        return {}
    wanted ^= bool(term[1])
    if term[4]:
        step = _STEP[term[4] if wanted else _OPPOSITE[term[4]]]
        return {term[3]: str(int(term[5]) + step)}
    return {term[2] or term[3]: "1" if wanted else None}


def _split(condition: str, operator: str) -> list[str]:
    terms, depth, start = [], 0, 0
    for index, character in enumerate(condition):
        depth += (character == "(") - (character == ")")
        if depth == 0 and condition.startswith(operator, index):
            terms.append(condition[start:index])
            start = index + 2
    return [*terms, condition[start:]]
