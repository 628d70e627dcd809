"""The programs that other people's servers run on, and how to get them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from mcptray.catalog.draft import Draft
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.model import Entry
from mcptray.system.commands import find_command, is_cmd, program_name, unwrap_cmd
from mcptray.system.host import Host, OperatingSystem


@dataclass(frozen=True)
class Runtime:
    title: str
    commands: tuple[str, ...]
    page: str
    installers: Mapping[OperatingSystem, str] = field(default_factory=dict)

    def how_to_get(self, host: Host) -> str:
        if installer := self.installers.get(host.os):
            return tr("Install {runtime} from {page}, or run: {run}", runtime=self.title, page=self.page, run=installer)
        return tr("Install {runtime} from {page}", runtime=self.title, page=self.page)


RUNTIMES = (
    Runtime(
        "Node.js",
        ("node", "npx", "npm"),
        "https://nodejs.org/en/download",
        {"windows": "winget install OpenJS.NodeJS.LTS", "macos": "brew install node"},
    ),
    Runtime(
        "uv",
        ("uv", "uvx"),
        "https://docs.astral.sh/uv/getting-started/installation/",
        {"windows": "winget install astral-sh.uv", "macos": "brew install uv", "linux": "pipx install uv"},
    ),
    Runtime("Docker", ("docker",), "https://docs.docker.com/get-started/get-docker/"),
    Runtime("Python", ("python", "python3", "py"), "https://www.python.org/downloads/"),
    Runtime("pipx", ("pipx",), "https://pipx.pypa.io/", {"macos": "brew install pipx"}),
    Runtime("pnpm", ("pnpm",), "https://pnpm.io/installation"),
    Runtime("Bun", ("bun", "bunx"), "https://bun.sh/"),
    Runtime("Deno", ("deno",), "https://deno.com/"),
    Runtime(".NET", ("dnx", "dotnet"), "https://dotnet.microsoft.com/download"),
    Runtime("Java", ("java",), "https://adoptium.net/"),
)


def missing_runtime(host: Host, command: str, path: str = "") -> Runtime | None:
    """The runtime that a bare `command` belongs to, if it is neither on `path` nor anywhere that the user has it."""
    runtime = next((runtime for runtime in RUNTIMES if program_name(command) in runtime.commands), None)
    if runtime is None or PureWindowsPath(command).name != command:
        return None
    found = (path and find_command(host, command, path)) or find_command(host, command)
    return None if found else runtime


def require_runtime(host: Host, entry: Entry) -> None:
    command = unwrap_cmd(entry.argv)[0]
    name = command if host.is_windows or "/" in command else program_name(command)
    if runtime := missing_runtime(host, name, entry.env.get("PATH", "")):
        title = tr("{command} needs {runtime}, which is not installed.", command=name, runtime=runtime.title)
        raise McptrayError(title, runtime.how_to_get(host))


def suitable(host: Host, drafts: Sequence[Draft]) -> list[Draft]:
    """Of each server's forms, those that suit this computer best: its runtime is here, and it is for this system."""

    def misfit(draft: Draft) -> tuple[bool, bool]:
        entry = draft.entry
        is_for_windows = is_cmd(entry.argv) or any(PureWindowsPath(word).drive[1:] == ":" for word in entry.argv)
        lacks_runtime = missing_runtime(host, unwrap_cmd(entry.argv)[0], entry.env.get("PATH", "")) is not None
        return lacks_runtime, is_for_windows and not host.is_windows

    misfits = list(map(misfit, drafts))
    best = {
        draft.server: it for it, draft in sorted(zip(misfits, drafts, strict=True), key=lambda it: it[0], reverse=True)
    }
    return [draft for draft, it in zip(drafts, misfits, strict=True) if it == best[draft.server]]
