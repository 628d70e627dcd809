"""The programs that only start another one, and finding in a command line what they start."""

import itertools
import re
from collections.abc import Sequence

from mcptray.system.commands import program_name

# Programs that fetch and run a package, and those that need a word after them to do so.
RUNNERS = {"npx", "uvx", "bunx", "pnpx", "dnx"}
RUNNERS_BY_WORD = {
    "uv": "run", "pipx": "run", "poetry": "run", "docker": "run", "podman": "run", "go": "run", "deno": "run",
    "dotnet": "run", "cargo": "run", "npm": "exec", "pnpm": "dlx", "yarn": "dlx", "bun": "x",
}  # fmt: skip
# The others mostly run a project that is already there, and are themselves the server's process.
DOWNLOADERS = {*RUNNERS, *RUNNERS_BY_WORD} - {"poetry", "go", "deno", "dotnet", "cargo", "bun"}
INTERPRETERS = r"python[\d.]*|py|node|bun|deno|tsx|java|dotnet|ruby|php|bash|sh|pwsh|powershell|wsl"
# A launcher's options whose value is not the package.
OPTIONS_WITH_VALUE = re.compile(
    r"-[evpwu]|--(?:env|env-file|volume|mount|name|network|publish|user|platform|with|python|from|directory|project"
    r"|package|registry|index|index-url|default-index|cache)"
)
# `python3 -m pdb`, `node -e CODE`, `bash -lc CODE`, `node --check FILE`
_RUNS_NO_FILE = re.compile(r"-[a-zA-Z]{0,3}[cm]|-m[\w.]+|-[enp]?|--(?:eval|print|check|test)(?:=.*)?")
_INTERPRETER_OPTIONS_WITH_VALUE = re.compile(r"-[rWX]|-cp|--(?:require|import|loader|env-file|watch-path|with|python)")


def subject_of(argv: Sequence[str]) -> str:
    """The package, image or script that a command line runs."""
    for before, word in zip(["", *argv], argv, strict=False):
        program = program_name(word)
        is_launcher = program in {*RUNNERS, *RUNNERS_BY_WORD, "cmd"} or re.fullmatch(INTERPRETERS, program)
        is_option = word.startswith("-") or word.lower() in ("/c", "tool") or OPTIONS_WITH_VALUE.fullmatch(before)
        if word and not is_launcher and not is_option and word not in RUNNERS_BY_WORD.values():
            return word
    return next(iter(argv), "")


def script_index(argv: Sequence[str]) -> int | None:
    """Where the file that an interpreter runs stands: 2 for `python3 -u a.py b.py`. None if it runs no file."""
    runs_by_word = program_name(argv[0]) in ("uv", "deno", "bun")
    needs_word = runs_by_word and program_name(argv[0]) != "bun"
    for index, (before, word) in enumerate(itertools.pairwise(argv), 1):
        if _RUNS_NO_FILE.fullmatch(word):
            return None
        if runs_by_word and word == "run":
            runs_by_word = needs_word = False
        elif not word.startswith("-") and not _INTERPRETER_OPTIONS_WITH_VALUE.fullmatch(before):
            return None if needs_word else index
    return None
