"""A list of stable sources in a CMake file."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from migrator.api import as_bytes, readable
from migrator.api.build import PIN_MACRO, Argument, Command, commands
from migrator_rules.build.entries import Entry, additions, entry, follows, is_list_name

Place = tuple[Command, Argument]


def joined(text: str, paths: Sequence[str], sources: Collection[str]) -> str:
    """The file's text with the paths in its list of stable sources, if it has one."""
    block = commands(text)
    entries = list(_entries(text, block, sources))
    only_marks = any(
        each.name.startswith("set_")
        and any(is_list_name(x.text) or PIN_MACRO in x.text for x in each.arguments)
        for each in block
    )
    inserts = []
    for path, model in [each for x in paths for each in additions(x, entries, only_marks)]:
        _, last = follows(path, (x for x in entries if x.place[0] == model.place[0])).place
        lead = text[text.rfind("\n", 0, last.start) + 1 : last.start]
        new = as_bytes(model.naming(path))
        new = f'"{new}"' if not model.place[1].quoted and set(new) & set(" ()#") else new
        rest = text[last.end :].partition("\n")[0]
        # A comment at the end of the line stays with its entry.
        end = last.end + len(rest) * (lead.isspace() and rest.lstrip().startswith("#"))
        inserts.append((end, f"\n{lead}{new}" if lead.isspace() else f" {new}"))
    for end, new in sorted(inserts, key=lambda each: each[0])[::-1]:
        text = text[:end] + new + text[end:]
    return text


def _entries(text: str, block: list[Command], sources: Collection[str]) -> Iterator[Entry[Place]]:
    for command in block:
        words = [each.text for each in command.arguments]
        variable = words[command.name == "list" :][:1] if command.name in ("set", "list") else []
        pins = command.name == "set_source_files_properties" and PIN_MACRO in " ".join(words)
        if pins or (any(map(is_list_name, variable)) and "REMOVE_ITEM" not in words):
            for argument in command.arguments:
                spelled = readable(text[argument.start : argument.end])
                if found := entry(spelled, (command, argument), sources):
                    yield found
