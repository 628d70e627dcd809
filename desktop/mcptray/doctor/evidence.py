"""All that the rules may know about one entry. `stdio` and `history` gather it; the rules only read it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.launch.launch import Launch
from mcptray.clients.table import is_shared, launching_client
from mcptray.clients.traits import Client
from mcptray.clients.wrapping.relay import Wrapping, behind_relay
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.causes import Cause, cause_in
from mcptray.doctor.failure import Failure, failure_in
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import EndProcesses, Fix, PutEntry
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import with_env
from mcptray.model import Entry, Installed
from mcptray.probe.run import Reach, Run
from mcptray.system.host import Host
from mcptray.system.launchers import is_python, parse_call, shebang_words

PathSource = Literal["log", "process", "assumed"]


class ToolCall(NamedTuple):
    # When it ended.
    time: float
    tool: str
    # "waiting" had no answer when it was last recorded, "hung" never got one, and "dropped" had no time to.
    outcome: Literal["ok", "error", "hung", "waiting", "dropped"]
    error: str = ""
    seconds: float = 0


class Exit(NamedTuple):
    """The server ended while its client was still connected."""

    time: float
    account: str
    last_words: str = ""
    # The relay started it again.
    is_restarted: bool = False


class Use(NamedTuple):
    """Oldest first."""

    calls: tuple[ToolCall, ...] = ()
    exits: tuple[Exit, ...] = ()
    # When mcptray last changed the entry. What has not happened again since then may have been cured.
    edited: float = 0


@dataclass(frozen=True)
class ClientView:
    """What the client itself, running or through its log, tells about one entry."""

    # Its own environment, and where the PATH in that comes from.
    env: Mapping[str, str]
    path_source: PathSource = "assumed"
    # The top level of its config file.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # In seconds since 1970: when it started, when the entry last changed, and when it last launched the server.
    started: float | None = None
    changed: float | None = None
    launched: float | None = None
    # What its log says went wrong in that launch.
    complaint: str = ""
    # The tools that it was last given, and the version that the server then said it was.
    given_tools: Sequence[str] | None = None
    working_version: str = ""
    # The id and start time of each copy of the server: those that clients run, and those whose client has gone.
    copies: tuple[tuple[int, float], ...] = ()
    leftovers: tuple[tuple[int, float], ...] = ()
    use: Use = field(default_factory=Use)


@dataclass(frozen=True)
class CommandFacts:
    cwd_exists: bool = True
    # Our relay or bridge, named by a path that is gone, and where that program is now.
    moved_launcher: Path | None = None
    # Where the user has each program that the command, or the server's complaint, names.
    elsewhere: Mapping[str, Path] = field(default_factory=dict)
    # The programs among the words of the server's last complaint that the user has, and the client's PATH lacks.
    off_path: tuple[Path, ...] = ()
    # The command as several words, if its first one is a program.
    words: tuple[str, ...] = ()
    # The whole command, spaces and all, is a file.
    is_one_file: bool = False
    # The same virtual environment's program under `bin` for `Scripts`, or the reverse.
    other_layout: Path | None = None
    # The first bytes of the program's file.
    head: bytes = b""
    is_executable: bool = True
    is_folder: bool = False
    # The program that its first line names is not there.
    lacks_interpreter: bool = False
    # node.exe and the script that the batch file would run.
    without_batch_file: tuple[str, ...] = ()


@dataclass(frozen=True)
class FolderFacts:
    # The script that the command runs, if it exists; where a link to it really leads; and its text.
    script: Path | None = None
    real_script: Path | None = None
    source: str = ""
    # A script that is named by an absolute path and is not there.
    missing_script: str = ""
    # Each value with a leading ~ that exists only once expanded, with its expansion.
    tildes: Mapping[str, str] = field(default_factory=dict)
    # Relative paths in the entry that lead nowhere from where the client starts the server.
    missing: tuple[str, ...] = ()
    # Where the server may have been meant to start, the likeliest first, with the missing paths that each one has.
    candidates: Mapping[Path, tuple[str, ...]] = field(default_factory=dict)
    # Files beside the script that look like the real entry point.
    entry_points: tuple[Path, ...] = ()
    # A folder that an option such as uv's --directory names, and that is not there.
    missing_option_folder: str = ""
    # Each argument that is a path only as a shell or a browser would write it, with that path.
    respelt: Mapping[str, str] = field(default_factory=dict)
    # Absolute paths among the arguments and variables that do not exist.
    absent: tuple[str, ...] = ()
    # There is a .env where the server starts.
    has_dotenv: bool = False


@dataclass(frozen=True)
class RuntimeFacts:
    # Other Python interpreters, the likeliest first, and those of them that belong to the server's project.
    pythons: tuple[Path, ...] = ()
    project_pythons: tuple[Path, ...] = ()
    # The folder, near the script, that holds the package which could not be imported.
    import_root: Path | None = None
    # The nearest folder with a pyproject.toml, and the nearest requirements.txt.
    python_project: Path | None = None
    requirements: Path | None = None
    # A file of the server's that is imported in place of the `mcp` package.
    shadow: Path | None = None
    # The version of `mcp` in the virtual environment that the entry names.
    sdk_version: str = ""
    # The Node that the client's PATH gives, and every other one, newest first.
    node: tuple[Path, tuple[int, ...]] | None = None
    other_nodes: tuple[tuple[Path, tuple[int, ...]], ...] = ()
    # Each Java with its major version, if the server asks for a newer one.
    javas: tuple[tuple[Path, int], ...] = ()


@dataclass(frozen=True)
class Experiments:
    """What changed when one thing was done differently. A field is set only if that made the difference."""

    # A run that failed, although the same launch worked when it was repeated.
    failed_first: Run | None = None
    # A run that failed because it opened with `server/discover`.
    failed_discover: Run | None = None
    # A second copy that failed while the first was running.
    failed_twin: Run | None = None
    answers_at_end_of_input: bool = False
    answers_when_buffer_fills: bool = False
    needs_headers: bool = False
    accepted_version: str = ""
    is_modern_only: bool = False
    ignores_id_zero: bool = False
    # The fewest withheld variables, with their values, that make it get further.
    needed_variables: Mapping[str, str] = field(default_factory=dict)
    # An address at which the silent server answers over HTTP.
    url: str = ""
    damaged_cache: Path | None = None
    # The run with an empty cache, if that failed too.
    fresh_copy: Run | None = None
    # Variables without which it gets further.
    harmful_variables: tuple[str, ...] = ()
    # It gets further in an empty folder, and this is one that it can keep.
    empty_folder: Path | None = None
    # What it prints for the --help that its error points to.
    help_text: str = ""
    # The id and name of the process that has the port which the server wants.
    port_holder: tuple[int, str] | None = None
    # What is wrong at the URL to which the command is a bridge.
    remote_fault: Finding | None = None


@dataclass(frozen=True)
class Evidence:
    host: Host
    installed: Installed
    view: ClientView
    # The server's own entry and launch, without what stands in front of it.
    wrapping: Wrapping
    entry: Entry
    launch: Launch
    # The sample text, such as <YOUR_KEY>, in each value that has some.
    samples: Mapping[str, str] = field(default_factory=dict)
    run: Run = field(default_factory=Run)
    command: CommandFacts = field(default_factory=CommandFacts)
    folders: FolderFacts = field(default_factory=FolderFacts)
    runtimes: RuntimeFacts = field(default_factory=RuntimeFacts)
    experiments: Experiments = field(default_factory=Experiments)

    @property
    def client(self) -> Client:
        return launching_client(self.installed)

    @property
    def behaviour(self) -> Behaviour:
        return self.client.behaviour

    @property
    def complaints(self) -> str:
        """All that the server said about its failure: stderr, text on stdout, and the errors in its replies."""
        return self.run.complaints

    @cached_property
    def key_line(self) -> str:
        """The line of the complaints that best says why the server failed."""
        return stderr.key_line(self.complaints)

    @property
    def failure(self) -> Failure:
        return failure_in(self.complaints)

    @cached_property
    def cause(self) -> Cause | None:
        found = cause_in(self.complaints)
        return found[0] if found else None

    @cached_property
    def failed_launcher(self) -> str:
        """The launcher that gave up before the server ran, if one did."""
        is_early = self.run.ending == "exited" and self.run.reach == Reach.STARTED
        return stderr.failed_launcher(self.complaints, self.launch.argv) if is_early else ""

    @property
    def ends_in_error(self) -> bool:
        """Whether the last thing that it said belongs to an error."""
        last = stderr.last_lines(self.complaints, 1)
        is_last = last in map(stderr.shorten, self.failure.lines) or last.startswith(("at ", "}"))
        return self.failure.is_error and is_last

    def titled(self, title: str) -> str:
        """With the root of the error after it."""
        return tr("{title}: {cause}", title=title, cause=self.failure.headline) if self.failure.headline else title

    def failed_with(self, sign: Signature) -> re.Match[str] | None:
        """The match within the error that ended the server."""
        return stderr.in_failure(self.complaints, sign)

    @property
    def starts_at_root(self) -> bool:
        cwd = self.launch.cwd
        return str(cwd) == cwd.anchor or cwd.name.lower() == "system32"

    @property
    def server_args_start(self) -> int:
        """Where in args the launcher's words end."""
        call = parse_call(self.entry.argv)
        return call.target_index if call else 0

    def said(self, sign: Signature | str | re.Pattern[str]) -> re.Match[str] | None:
        """The match in the last line of the complaints that has one. Its `string` is that line."""
        return stderr.find(self.complaints, sign)

    @property
    def start_limit(self) -> float:
        """The seconds that this client gives this entry to answer."""
        behaviour, extra = self.behaviour, self.entry.extra
        of_client = self.view.env.get(behaviour.timeout_variable, "")
        limits = (
            (extra.get(behaviour.timeout_field), behaviour.timeout_unit),
            (extra.get("startup_timeout_ms"), 0.001),
            (of_client.isdecimal() and float(of_client), 0.001),
        )
        chosen = (limit * unit for limit, unit in limits if isinstance(limit, int | float) and 0 < limit < 1e9)
        return next(chosen, behaviour.start_seconds)

    @property
    def runs_python(self) -> bool:
        return any(map(is_python, [self.launch.command, *self.launch.args, *shebang_words(self.command.head)]))

    def edit(self, summary: str, entry: Entry, *questions: Field, automatic: bool = True) -> Fix:
        return Fix(summary, PutEntry(self.wrapping.around(entry)), automatic and not questions, questions)

    def mend(self, summary: str, *mends: str) -> Fix:
        """A fix that puts the relay in front. Its path means nothing to a team that shares the file."""
        entry = behind_relay(self.host, self.client.id, self.installed.entry, mends)
        return Fix(summary, PutEntry(entry), automatic=not is_shared(self.installed.file))

    def mends(self, summary: str, *mends: str) -> tuple[Fix, ...]:
        """The same, for a rule that also judges remote entries: the relay can only stand in front of a command."""
        return () if self.entry.is_remote else (self.mend(summary, *mends),)

    def ending_leftovers(self) -> tuple[Fix, ...]:
        ending = Fix(tr("End the leftover processes"), EndProcesses(self.view.leftovers), automatic=False)
        return (ending,) if self.view.leftovers else ()

    def started_in(self, summary: str, folder: object, *questions: Field) -> Fix:
        if self.client.dialect.honours_cwd:
            return self.edit(summary, replace(self.entry, cwd=str(folder)), *questions)
        wrapping = replace(self.wrapping, folder=str(folder), on_windows=self.host.is_windows)
        return Fix(summary, PutEntry(wrapping.around(self.entry)), not questions, questions)

    def use(self, program: Path, entry: Entry | None = None, *, automatic: bool = True) -> Fix:
        """A fix that moves to another program. By default the program takes the place of the command."""
        entry = entry or replace(self.entry, command=str(program))
        return self.edit(tr("Use {path}", path=program), entry, automatic=automatic)

    def with_python_path(self, folder: Path) -> Entry:
        folders = filter(None, [str(folder), self.entry.env.get("PYTHONPATH")])
        return with_env(self.entry, PYTHONPATH=self.host.path_separator.join(folders))

    def first_on_path(self, entry: Entry, *folders: Path) -> Entry:
        name = next((name for name in entry.env if self.host.is_windows and name.upper() == "PATH"), "PATH")
        path = entry.env.get(name, self.launch.env.get("PATH", "")).split(self.host.path_separator)
        ordered = dict.fromkeys(filter(None, [*map(str, folders), *path]))
        return with_env(entry, **{name: self.host.path_separator.join(ordered)})
