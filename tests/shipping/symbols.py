"""Reads the symbol tables of Windows and macOS binaries, which Linux's `nm` may not know."""

import struct

_MACHO_MAGIC = b"\xcf\xfa\xed\xfe"
_MACHO_HEADER, _MACHO_SYMBOL = 32, struct.Struct("<IBBHQ")
_LC_SYMTAB, _N_EXTERNAL, _N_TYPE, _N_DEBUG = 2, 0x01, 0x0E, 0xE0
_COFF_SYMBOL = struct.Struct("<8sIhHBB")
_COFF_EXTERNAL = 2
_FIRST_ARCHIVE_MEMBER = 68  # after the archive's magic and the member's header


def external_symbols(data):
    """Map each external symbol of an object, dylib or import library to True if it is defined."""
    if data.startswith(b"!<arch>\n"):
        return _in_import_library(data)
    return _in_macho(data) if data.startswith(_MACHO_MAGIC) else _in_coff(data)


def _string_at(data, offset):
    return data[offset : data.index(b"\0", offset)].decode()


def _in_import_library(data):
    (count,) = struct.unpack_from(">I", data, _FIRST_ARCHIVE_MEMBER)
    names = data[_FIRST_ARCHIVE_MEMBER + 4 * (count + 1) :].split(b"\0", count)[:count]
    return {name.decode("latin-1").removeprefix("__imp_"): True for name in names}


def _in_macho(data):
    at = _MACHO_HEADER
    while (command := struct.unpack_from("<6I", data, at))[0] != _LC_SYMTAB:
        at += command[1]
    start, count, strings = command[2:5]
    table = _MACHO_SYMBOL.iter_unpack(data[start : start + count * _MACHO_SYMBOL.size])
    return {
        _string_at(data, strings + name).removeprefix("_"): bool(kind & _N_TYPE)
        for name, kind, *_ in table
        if kind & _N_EXTERNAL and not kind & _N_DEBUG
    }


def _in_coff(data):
    start, count = struct.unpack_from("<II", data, 8)
    strings, found = start + count * _COFF_SYMBOL.size, {}
    table = _COFF_SYMBOL.iter_unpack(data[start:strings])
    for name, _, section, _, storage, auxiliary in table:
        if storage == _COFF_EXTERNAL:
            is_long = name.startswith(b"\0\0\0\0")
            offset = int.from_bytes(name[4:], "little")
            text = _string_at(data, strings + offset) if is_long else name.rstrip(b"\0").decode()
            found[text.removeprefix("__imp_")] = section != 0
        for _ in range(auxiliary):
            next(table)
    return found
