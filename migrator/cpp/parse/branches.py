"""Works out the macro settings under which a skipped `#if` branch is compiled."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.cpp.lex.source import Directive, Source

# The compiler's and torch's own: no build of this file with the installed torch flips them.
_FIXED = re.compile(r"__cplusplus|__has_\w+|TORCH_(VERSION|TARGET|FEATURE|ABI)\w*|true|false")
_TERM = re.compile(r"(!?)(?:defined\(?(\w+)\)?|([A-Za-z_]\w*)(?:(==|>=|<=|>|<|!=)(\d+)\w*)?)")
_STEP = {"==": 0, ">=": 0, "<=": 0, ">": 1, "<": -1, "!=": 1}
_OPPOSITE = {"==": "!=", "!=": "==", ">=": "<", "<": ">=", "<=": ">", ">": "<="}

Settings = dict[str, str | None]  # None: undefined


def flags_for(source: Source, offset: int) -> tuple[str, ...] | None:
    """The -D and -U flags that make the offset active, or None if none can be found."""
    settings: Settings = {}
    for branch in source.branches_at(offset):
        if not source.is_guard(branch):
            for directive in branch.chain:
                needed = _settings(directive, directive is branch.chain[-1])
                if needed is None:
                    return None
                settings.update(needed)
    return tuple(_flags(settings))


def _flags(settings: Settings) -> Iterator[str]:
    for name, value in sorted(settings.items()):
        yield f"-U{name}"
        if value is not None:
            yield f"-D{name}={value}"


def _settings(directive: Directive, wanted: bool) -> Settings | None:
    condition = "".join(token.text for token in directive.run.tokens)
    if directive.name == "else":
        return {}
    if directive.name.endswith("def"):
        condition = f"{'!' if directive.name.endswith('ndef') else ''}defined({condition})"
    return _solve(condition, wanted)


def _solve(condition: str, wanted: bool) -> Settings | None:
    """Settings that give the condition that value; empty where only the installed torch decides."""
    for operator, needs_all in (("||", not wanted), ("&&", wanted)):
        terms = _split(condition, operator)
        if len(terms) > 1:
            solved = [_solve(term, wanted) for term in terms]
            found = [each for each in solved if each is not None]
            if needs_all:
                return None if None in solved else {k: v for s in found for k, v in s.items()}
            return next((each for each in found if each), found[0] if found else None)
    if condition.startswith("!("):
        return _solve(condition[1:], not wanted)
    if condition.startswith("(") and condition.endswith(")"):
        return _solve(condition[1:-1], wanted)
    if condition.isdigit():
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
