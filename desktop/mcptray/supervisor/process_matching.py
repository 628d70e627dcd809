"""Recognises an entry's process by its command line, which launchers and interpreters rewrite on the way.

A match can lead to the process being ended, so each rule demands the program and all of the entry's arguments.
"""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from mcptray.common.shellwords import split_words
from mcptray.system.commands import unwrap_cmd
from mcptray.system.launchers import RUNNERS, is_interpreter, is_shell, launcher_name, package_name, script_index


def is_process_of(entry_argv: Sequence[str], cmdline: Sequence[str]) -> bool:
    """Whether `cmdline` is what `entry_argv` starts, or the server that it starts in turn."""
    if not entry_argv or not cmdline:
        return False
    program, *args = unwrap_cmd(entry_argv)
    name, actual = launcher_name(program), list(unwrap_cmd(cmdline))
    if not args and is_interpreter(program):
        return False
    if (front := _before(args, actual)) is not None and _starts(front, program):
        return True
    if name in RUNNERS:
        return _is_package(args, actual)
    if is_shell(program) and len(args) == 2 and re.fullmatch(r"-l?c", args[0]):
        return any(is_process_of(command, cmdline) for command in _commands_in(args[1]))
    return False


def _before(args: list[str], actual: list[str]) -> list[str] | None:
    """The words in front of `args`, if the command line ends with them."""
    split = len(actual) - len(args)
    return actual[:split] if split > 0 and actual[split:] == args else None


def _starts(front: list[str], program: str) -> bool:
    """The program itself, or an interpreter and then the program. Never an editor that has it open."""
    if launcher_name(front[-1]) != launcher_name(program):
        return False
    asked, found = PureWindowsPath(program), PureWindowsPath(front[-1])
    # An interpreter often hands over to its real self in another folder. Any other program must be the very same.
    if asked.root and found.root and asked != found and not is_interpreter(program):
        return False
    return len(front) == 1 or _runs_last_word(front)


def _runs_last_word(words: list[str]) -> bool:
    """True for `python3 -u server`. In `python3 watcher.py server` the server is only another script's argument."""
    return is_interpreter(words[0]) and script_index(words) == len(words) - 1


def is_launcher(word: str) -> bool:
    return is_interpreter(word) or is_shell(word) or launcher_name(word) in RUNNERS


def _is_package(runner_args: list[str], actual: list[str]) -> bool:
    position = next((index for index, arg in enumerate(runner_args) if not arg.startswith("-")), None)
    if position is None:
        return False
    requirement, *args = runner_args[position:]
    # npm puts a title in place of its command line.
    if " ".join(actual).split() == " ".join(["npm exec", requirement, *args]).split():
        return True
    front = _before(args, actual)
    if not front or not is_interpreter(front[0]):
        return False
    package = package_name(requirement)
    last = front[-1].replace("\\", "/")
    # By convention the package @scope/server-x has the program mcp-server-x.
    programs = (launcher_name(package), f"mcp-{launcher_name(package)}")
    is_installed_program = re.search(r"/(\.?bin|Scripts)/[^/]+$", last) is not None and launcher_name(last) in programs
    if front[1:] == ["tool", "uvx", *runner_args[: position + 1]]:
        return True
    return (f"/node_modules/{package}/" in last or is_installed_program) and _runs_last_word(front)


def _commands_in(script: str) -> list[list[str]]:
    """The commands of a one-line script that look like its server: those with a path or a script among their words.

    Only the last pipeline counts. An earlier command only prepares, and may leave a tunnel or a daemon running.
    """
    pipeline = re.split(r"&&|\|\||;|&\s", script.rstrip("; "))[-1]
    commands = [split_words(part, escapes=True) or [] for part in pipeline.split("|")]
    commands = [words[1:] if words[:1] == ["exec"] else words for words in commands]
    return [words for words in commands if any(re.search(r"/|\.(py|m?js|ts)$|^(npx|uvx)$", word) for word in words)]
