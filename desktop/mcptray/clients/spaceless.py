"""Entries for a client that cannot start a command with a space in its path."""

from pathlib import PurePosixPath, PureWindowsPath

from mcptray.clients.dialects import Dialect, Raw

_POSIX, _WINDOWS = ["/usr/bin/env"], ["cmd", "/c", "call"]


class SpacelessDialect(Dialect):
    """Such a path is written as an argument of a program that starts it, and read back as the command.

    So whatever writes an entry, our relay's and bridge's included, gets one that starts.
    """

    def _flatten(self, raw: Raw) -> Raw:
        words = [raw.get("command"), *(raw["args"] if isinstance(raw.get("args"), list) else ())]
        for starter in (_POSIX, _WINDOWS):
            program, *args = words[len(starter) :] or [None]
            if words[: len(starter)] == starter == _starter(program, args):
                return raw | {"command": program, "args": args}
        return raw

    def _nest(self, fields: Raw, old_raw: Raw) -> Raw:
        program, args = fields.get("command"), fields.get("args", [])
        # What the user wrote with a space stays so: it may be a whole command line.
        if program != old_raw.get("command") and isinstance(args, list) and (starter := _starter(program, args)):
            return fields | {"command": starter[0], "args": [*starter[1:], program, *args]}
        return fields


def _starter(program: object, args: list[object]) -> list[str]:
    """Empty if the program needs none, or if none would keep its command line whole."""
    if not isinstance(program, str) or " " not in program:
        return []
    if PureWindowsPath(program).drive:
        from mcptray.system.commands import corrupted_by_cmd

        is_safe = program.lower().endswith(".exe") and not corrupted_by_cmd([program, *map(str, args)])
        return _WINDOWS if is_safe else []
    return _POSIX if PurePosixPath(program).is_absolute() and "=" not in program else []
