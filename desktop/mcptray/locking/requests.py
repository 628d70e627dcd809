"""What an entry has npx or uvx install, or why that cannot be locked. Starts nothing."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Literal

from mcptray.clients.launch.launch import Launch, launch_for
from mcptray.clients.wrapping.relay import Wrapping, spelt_out, without_relay
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.managed.locks import Call, digest_without_logins, settings_in
from mcptray.model import Entry, Installed
from mcptray.system.commands import is_cmd, unwrap_cmd
from mcptray.system.host import Host
from mcptray.system.launchers import LauncherCall, parse_call

Kind = Literal["npm", "uv"]

_KINDS: dict[str, Kind] = {"npx": "npm", "npm": "npm", "uvx": "uv", "uv": "uv"}
_SPECS = {
    # `@scope/name@^1.2`, `name@next`. Not `user/repo`, `name@npm:other` or `name.tgz`.
    "npm": r"(?!.*\.(?:tgz|tar|tar\.gz)$)(?P<name>(?:@\w[\w.~-]*/)?\w[\w.~-]*)(?P<extras>)"
    r"(?:@(?P<range>(?!\.)[\w.+^~<>=|* -]*))?",
    # `name[cli]>=1,<2`, `name@1.2`. Not `name @ git+https://…` or `name.whl`.
    "uv": r"(?!.*\.(?:whl|zip|tar\.gz|py)$)(?P<name>[A-Za-z0-9][\w.-]*) *(?P<extras>(?:\[[\w, .-]*\])?) *"
    r"(?P<range>@(?:latest|v?\d[\w.+!]*)|[<>=!~][\w.+!*<>=~, -]*)?",
}
# Options that only matter to running, and not to installing.
_RUN_ONLY = r"-y|--yes(?:=true)?|--|--isolated|--no-env-file|-[qs]+|--quiet|--silent|--loglevel(?:=.*)?|--no-progress"
# Options with which the launcher does more than start a registry's package, or reads files that the user may edit.
_NOT_LOCKABLE = {
    "npm": r"(?:-[cwCgn]|--(?:call|workspaces?|prefix|global|no|no-install|no-yes"
    r"|node-options|(?:script-)?shell))(?:=.*)?|--yes=false",
    "uv": r"(?:-[cb]|--(?:with-editable|with-requirements|env-file|directory|project"
    r"|(?:build-)?constraints?|overrides?))(?:=.*)?",
}
_PATH_OPTIONS = ("--cache", "--userconfig", "--cache-dir", "--config-file", "--find-links", "-f", "--python", "-p")


class NotLockableError(McptrayError):
    """The entry runs as written. `title` says why."""


@dataclass(frozen=True)
class Spec:
    name: str
    extras: str = ""
    # A version, a range or a dist-tag, in its installer's syntax. Empty for the latest.
    range: str = ""

    @property
    def pin(self) -> str:
        """The one version that it allows, or an empty string."""
        exact = re.fullmatch(r"===? *(\d[\w.+!-]*)|[=v]?(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)", self.range)
        return exact[1] or exact[2] if exact else ""


@dataclass(frozen=True)
class Request:
    kind: Kind
    # As the entry spells it: `npx`, `/opt/homebrew/bin/uvx`.
    launcher: str
    package: Spec
    # Further packages, as written.
    others: tuple[str, ...]
    # The launcher's options, each with its value.
    options: tuple[tuple[str, ...], ...]
    # The program to run. Empty where npm chooses it from the package's manifest.
    program: str
    call: Call
    # The package specs as written, after which npx names its folder.
    written: tuple[str, ...]
    # uvx is told to pass over a tool that the user has installed.
    is_isolated: bool
    # The values of `call.variables`.
    settings: tuple[str, ...]

    @property
    def key(self) -> str:
        """The same for requests that install the same thing, however their clients spell the command."""
        asked = [astuple(self.package), self.others, self.options, self.program, self.call.variables, self.settings]
        return digest_without_logins([self.kind, *asked])


@dataclass(frozen=True)
class Site:
    """An entry as its relay sees it: its client has filled in variables, and references to keys still stand."""

    installed: Installed
    launch: Launch
    # How many words at the start only change folder.
    start: int
    # Where the client starts it. The launch's folder is the one that those words change to.
    folder: Path

    @classmethod
    def of(cls, host: Host, installed: Installed, client_env: Mapping[str, str] | None = None) -> "Site":
        own = replace(installed, entry=without_relay(spelt_out(host, installed)))
        launch = launch_for(host, own, client_env, is_wrapped=True)
        wrapping, inner = Wrapping.of(Entry("", launch.command, launch.args))
        start = len(launch.args) - len(inner.args)
        return cls(installed, replace(launch, cwd=launch.cwd / wrapping.folder), start, launch.cwd)

    @property
    def command(self) -> list[str]:
        return [self.launch.command, *self.launch.args]

    def request(self) -> Request | None:
        """None if it uses neither npx nor uvx. Raises NotLockableError."""
        written = self.command[self.start :]
        words = unwrap_cmd(written)
        parsed = parse_call(words)
        if not (parsed and parsed.launcher.downloads and parsed.launcher.program in _KINDS and parsed.target):
            return None
        if parsed.start:
            raise NotLockableError(tr("It is started through {program}.", program=words[0]))
        kind = _KINDS[parsed.launcher.program]
        packages, others, options = _sorted_options(kind, parsed, str(self.launch.cwd))
        package, *_ = [_spec(kind, text) for text in (*(packages or [parsed.target]), *others)]
        program = parsed.target if packages else package.name if kind == "uv" else ""
        if kind == "uv" and re.fullmatch(r"(?:python|pypy)[\d.]*w?", package.name):
            raise NotLockableError(tr("{package} is not a package from a registry.", package=package.name))
        call = self._call(parsed, written)
        if kind == "npm":
            call.local = [f"node_modules/{package.name}", f"node_modules/.bin/{program or package.name}"]
        if local := call.local_install(str(self.launch.cwd)):
            raise NotLockableError(tr("It runs the project's own install, {path}.", path=os.path.normpath(local)))
        specs = tuple(packages or [parsed.target])
        is_isolated = "--isolated" in words[: parsed.target_index] or specs[0].endswith("@latest")
        beside, settings = (*specs[1:], *others), tuple(self.launch.env[name] for name in call.variables)
        return Request(kind, words[0], package, beside, options, program, call, specs, is_isolated, settings)

    def _call(self, parsed: LauncherCall, written: Sequence[str]) -> Call:
        args, special = list(parsed.server_args), [r"[%&|<>^]"] if is_cmd(written) else []
        # Unlike npx, `npm exec` takes options for its own wherever they stand, up to `--`.
        if parsed.launcher.program == "npm" and "--" not in parsed.argv[: parsed.target_index]:
            if args[:1] == ["--"]:
                del args[0]
            elif any(word.startswith("-") for word in args):
                raise NotLockableError(tr("npm takes the options after the package for its own. Put -- before them."))
            else:
                special.append("^-")
        is_one_word = tuple(written[-len(parsed.argv) :]) != parsed.argv
        call = Call(start=self.start, stop=len(self.command) - (0 if is_one_word else len(args)))
        call.args = args if is_one_word else []
        # What the entry has now is known to be passed along, or `unwrap_cmd` would have left it.
        if not any(re.search(pattern, word) for pattern in special for word in args):
            call.special = "|".join(special)
        own = {name.upper() for name in self.installed.entry.env}
        settings = settings_in(self.launch.env)
        call.variables = sorted(name for name in settings if name.upper() in own)
        call.inherited = sorted(digest for name, digest in settings.items() if name.upper() not in own)
        call.sources = [str(self.installed.file.path)]
        call.digest = call.digest_of(self.command, self.launch.env)
        return call


def _sorted_options(
    kind: Kind, parsed: LauncherCall, folder: str
) -> tuple[list[str], list[str], tuple[tuple[str, ...], ...]]:
    """The packages that options name in place of the target, those to install beside, and the options left."""
    packages: list[str] = []
    others: list[str] = []
    options: list[tuple[str, ...]] = []
    for place in parsed.options:
        words = parsed.argv[place.start : place.stop]
        flag, _, value = words[0].partition("=") if len(words) == 1 else (words[0], "", words[1])
        if re.fullmatch(_NOT_LOCKABLE[kind], words[0]):
            raise NotLockableError(tr("It uses the option {option}.", option=flag))
        if flag in parsed.launcher.package_options:
            packages.append(value)
        elif flag in ("--with", "-w"):
            others += re.split(r",(?= *[A-Za-z])(?![^\[]*\])", value)  # `a,b[x,y]>=1,<2` is two packages.
        elif flag in _PATH_OPTIONS and value and os.path.exists(path := os.path.join(folder, value)):
            options.append((flag, path))  # The installer runs in another folder.
        elif not re.fullmatch(_RUN_ONLY, words[0]):
            options.append((flag, value) if value and kind == "uv" else words)
    return packages, others, tuple(options)


def _spec(kind: Kind, text: str) -> Spec:
    if not (found := re.fullmatch(_SPECS[kind], text.strip(), re.ASCII)):
        shown = re.sub(r"(?<=://)[^/]*@", "", text)
        raise NotLockableError(tr("{package} is not a package from a registry.", package=shown))
    wanted = re.sub(r"^@v?", "==", found["range"] or "")
    return Spec(found["name"], found["extras"], "" if wanted in ("latest", "==latest") else wanted)
