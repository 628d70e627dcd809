"""The programs that only start another one, and what a command line has them start."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mcptray.system.commands import is_cmd, program_name

# Where a launcher's target comes from: a registry, the project in its folder, a file, or a container that is running.
Source = Literal["npm", "pypi", "oci", "nuget", "project", "file", "container"]


@dataclass(frozen=True)
class Launcher:
    program: str
    # The words that must follow the program, as in `uv tool run`. Options may come before them.
    verbs: tuple[str, ...]
    source: Source
    # A pattern for the options whose value is the next word.
    value_options: str
    # Their value is the package, and the target is then one of its programs.
    package_options: tuple[str, ...] = ()

    @property
    def downloads(self) -> bool:
        return self.source in ("npm", "pypi", "oci", "nuget")


_NPM = r"-[pwcC]|--(?:package|registry|cache|prefix|workspace|call|userconfig|node-options|loglevel|dir|cwd|filter)"
_UV = (
    r"-[pwifcC]|--(?:from|with(?:-editable|-requirements)?|python|directory|project|package|extra|group|env-file"
    r"|(?:default-)?index|(?:extra-)?index-url|index-strategy|find-links|constraints?|overrides?|exclude-newer"
    r"|prerelease|resolution|cache-dir|config-file|(?:refresh|reinstall|upgrade)-package|python-preference|color"
    r"|link-mode|allow-insecure-host|keyring-provider)"
)
_PIPX = r"-i|--(?:spec|python|index-url|pip-args)"
# Every option of docker takes a value, but for these switches and a short one with its value attached, as in -p80:80.
_DOCKER = (
    r"(?!-[DditPq]+$|-[ditPq]*[^-ditPq].|--(?:debug|detach|disable-content-trust|init|interactive|no-healthcheck"
    r"|oom-kill-disable|privileged|publish-all|quiet|read-only|replace|rm|sig-proxy|tls|tlsverify|tty|use-api-socket)$)"
    r"[^=]+"
)
_DOTNET = r"-[cf]|--(?:project|configuration|framework|source|add-source|version|configfile)"
_PROJECT = r"-[CP]|--(?:directory|project|manifest-path|bin|package|features|config|import-map|tags)"
_INTERPRETER = r"-[rWX]|-cp|-classpath|--(?:require|import|loader|env-file|watch-path|class-path|cwd)"
_SHELLS = ("sh", "bash", "zsh", "dash", "fish", "powershell", "pwsh", "wsl")
_INTERPRETERS = ("python", "node", "electron", "tsx", "bun", "java", "dotnet", "ruby", "perl", "php", *_SHELLS)

# Of a program's rows, the first that fits counts.
LAUNCHERS = (
    *(Launcher(program, (), "npm", _NPM, ("-p", "--package")) for program in ("npx", "pnpx", "bunx")),
    *(Launcher("npm", (verb,), "npm", _NPM, ("--package",)) for verb in ("exec", "x")),
    *(Launcher(program, ("dlx",), "npm", _NPM, ("-p", "--package")) for program in ("pnpm", "yarn")),
    Launcher("bun", ("x",), "npm", _NPM, ("-p", "--package")),
    Launcher("uvx", (), "pypi", _UV, ("--from",)),
    Launcher("uv", ("tool", "run"), "pypi", _UV, ("--from",)),
    Launcher("pipx", ("run",), "pypi", _PIPX, ("--spec",)),
    Launcher("dnx", (), "nuget", _DOTNET),
    *(
        Launcher(program, (*group, verb), "oci" if verb == "run" else "container", _DOCKER)
        for program in ("docker", "podman")
        for group in ((), ("container",))
        for verb in ("run", "exec")
    ),
    Launcher("uv", ("run",), "project", _UV),
    Launcher("dotnet", ("run",), "project", _DOTNET),
    *(Launcher(program, ("run",), "project", _PROJECT) for program in ("poetry", "go", "cargo", "deno")),
    Launcher("bun", ("run",), "file", _INTERPRETER),
    *(Launcher(program, (), "file", _INTERPRETER) for program in _INTERPRETERS),
)
# Programs that fetch and run a package with no verb before it.
RUNNERS = {launcher.program for launcher in LAUNCHERS if launcher.downloads and not launcher.verbs}
# Programs that come with Node.js, need it on PATH, and on Windows are batch files.
NODE_LAUNCHERS = ("npx", "npm", "pnpm", "pnpx", "yarn", "corepack")
# bun mostly runs a file that is already there, and is itself the server's process.
_DOWNLOADERS = {launcher.program for launcher in LAUNCHERS if launcher.downloads} - {"bun"}
_SCRIPT = r"(?i)\.(?:py|[cm]?[jt]s|sh|rb|php|jar)$"
# `python3 -m pdb`, `node -e CODE`, `bash -lc CODE`, `node --check FILE`
_RUNS_NO_FILE = r"-[a-zA-Z]{0,3}[cm]|-m[\w.]+|-[enp]?|--(?:eval|print|check|test)(?:=.*)?"


@dataclass(frozen=True)
class LauncherCall:
    """A command line taken apart. All positions are in `argv`."""

    launcher: Launcher
    argv: tuple[str, ...]
    # Where the launcher's program is. Before it may come `cmd /c`, the relay or another wrapper.
    start: int
    # Just after the verbs, where one more option would go.
    options_start: int
    # The one or two words of each of the launcher's own options, those before its verbs included.
    options: tuple[range, ...]
    # Where the package, program, image or script is; `len(argv)` if there is none.
    target_index: int

    @property
    def target(self) -> str:
        return "".join(self.argv[self.target_index :][:1])

    @property
    def server_args(self) -> tuple[str, ...]:
        return self.argv[self.target_index + 1 :]

    @property
    def package_index(self) -> int | None:
        """The word that holds the package or image, perhaps after `--from=`. None if nothing is downloaded."""
        flags = self.launcher.package_options
        named = (option[-1] for option in self.options if self.argv[option.start].partition("=")[0] in flags)
        index = next(named, self.target_index)
        return index if self.launcher.downloads and index < len(self.argv) else None

    @property
    def package(self) -> str:
        """As written, with any version: `@scope/name@1.2`, `name==1.2`, `image:tag`."""
        return "" if self.package_index is None else re.sub(r"^--?\w+=", "", self.argv[self.package_index])


def parse_call(argv: Sequence[str]) -> LauncherCall | None:
    """None if no launcher is called. One that downloads is also found behind a wrapper that we do not know.

    `cmd /c "…"` with the whole line in one word needs `unwrap_cmd` first.
    """
    first = _after_cmd(argv)
    for start in range(first, len(argv)):
        program = launcher_name(argv[start])
        for launcher in LAUNCHERS:
            is_in_place = start == first or launcher.downloads or launcher.source == "container"
            if launcher.program == program and is_in_place and (call := _call(launcher, tuple(argv), start)):
                # wsl, and `bash -c` with its words apart, pass on to the real launcher.
                inner = parse_call(argv[call.target_index :]) if program in _SHELLS else None
                return (inner and _call(inner.launcher, call.argv, call.target_index + inner.start)) or call
    return None


def launcher_name(command: str) -> str:
    """The name in the table: `python` for `C:\\Python\\python3.12.exe`."""
    name = program_name(command)
    return "python" if re.fullmatch(r"(?:python|pypy)[\d.]*w?|py", name) else name


def package_name(spec: str) -> str:
    """`@scope/name` for `@scope/name@1.2`, and `name` for `name==1.2`."""
    return re.sub(r"(?<=.)(?:@|==).*", "", spec)


def is_python(command: str) -> bool:
    return launcher_name(command) == "python"


def is_shell(command: str) -> bool:
    return program_name(command) in (*_SHELLS, "cmd")


def is_interpreter(command: str) -> bool:
    """Whether it can be given a script to run."""
    return launcher_name(command) in (*_INTERPRETERS, "uv", "deno")


def is_package_launcher(words: Sequence[str]) -> bool:
    """Whether it may download the server first. Any word counts, since `cmd /c` or the relay may be in front."""
    return any(program_name(word) in _DOWNLOADERS for word in words)


def package_index(words: Sequence[str]) -> int | None:
    """Which word is the package that npx, uvx or their like is to run."""
    call = parse_call(words)
    index = call.package_index if call and call.launcher.program in RUNNERS else None
    return None if index is None or words[index].startswith("-") else index


def subject_of(argv: Sequence[str]) -> str:
    """The package, image or script that a command line runs, through any launchers: `a.py` for `uv run python a.py`."""
    words = argv[_after_cmd(argv) :]
    call = parse_call(words)
    if call and call.target and (call.start == 0 or is_shell(words[0])):
        return subject_of(words[call.target_index :])
    # A launcher with another verb, as in `npm start`.
    is_known = not call and words and any(launcher.program == launcher_name(words[0]) for launcher in LAUNCHERS)
    return next((word for word in words[1 if is_known else 0 :] if not word.startswith("-")), "".join(argv[:1]))


def script_index(argv: Sequence[str]) -> int | None:
    """Where the file that an interpreter runs stands: 2 for `python3 -u a.py b.py`. None if it runs no file."""
    rows = (row for row in LAUNCHERS if row.program == launcher_name(argv[0]) and is_interpreter(argv[0]))
    call = next(filter(None, (_call(launcher, tuple(argv), 0) for launcher in rows)), None)
    if call is None or not call.target or call.launcher.downloads:
        return None
    return (
        None if any(re.fullmatch(_RUNS_NO_FILE, argv[option.start]) for option in call.options) else call.target_index
    )


def script_of(words: Sequence[str]) -> str:
    """The argument that names the file which an interpreter or launcher is to run, if there is one."""
    if re.search(_SCRIPT, words[0]) or {"-c", "-e", "-m"} & set(words[1:2]):
        return ""
    if launcher_name(words[0]) in ("python", "node") and words[1:] and os.path.isabs(words[1]):
        return words[1]
    return next((word for word in words[1:] if re.search(_SCRIPT, word) and not word.startswith("-")), "")


def module_of(args: Sequence[str]) -> str:
    """The module of `python -m`."""
    named = args[args.index("-m") + 1] if "-m" in args[:-1] else ""
    return named if re.fullmatch(r"[\w.]+", named) else ""


def shebang_words(head: bytes) -> list[str]:
    """The interpreter that a script's first line names, without `env`, and its options."""
    line = head.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0]
    # Not `os.fsdecode`, which on Windows refuses bytes that are not UTF-8.
    words = line[2:].decode(errors="surrogateescape").split() if line.startswith(b"#!") and b"\0" not in line else []
    return [word for word in words[1:] if word != "-S"] if words and program_name(words[0]) == "env" else words


def _after_cmd(argv: Sequence[str]) -> int:
    return [word.lower() for word in argv].index("/c") + 1 if is_cmd(argv) else 0


def _call(launcher: Launcher, argv: tuple[str, ...], start: int) -> LauncherCall | None:
    """None if the launcher's verbs do not follow."""
    verbs, options = list(launcher.verbs), []
    index = options_start = start + 1
    while index < len(argv) and (verbs or argv[index].startswith("-")):
        if argv[index].startswith("-"):
            has_value = argv[index] != "--" and re.fullmatch(launcher.value_options, argv[index])
            options.append(range(index, index + (2 if has_value else 1)))
            index = options[-1].stop
        elif argv[index] == verbs.pop(0):
            index = options_start = index + 1
        else:
            return None
    return None if verbs else LauncherCall(launcher, argv, start, options_start, tuple(options), min(index, len(argv)))
