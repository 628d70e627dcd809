"""The clients that we know: one row each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mcptray.clients import locations, variables
from mcptray.clients.behaviour import CODEX_UNIX, CODEX_WINDOWS, SDK_UNIX, SDK_WINDOWS, UNMEASURED, Behaviour
from mcptray.clients.dialects import ClineDialect, Dialect, OpenCodeDialect, ZedDialect
from mcptray.clients.variables import Variables
from mcptray.common.errors import UsageError
from mcptray.common.i18n import tr, tr_noop
from mcptray.documents.syntax import KeyPath, Syntax
from mcptray.model import ConfigFile
from mcptray.system.host import Host


@dataclass(frozen=True)
class Tolerance:
    """What the client accepts in its file. None where nobody has measured it."""

    bom: bool | None = None
    comments: bool | None = None
    trailing_commas: bool | None = None
    # Whether the other servers still work when one entry is invalid.
    invalid_entry: bool | None = None


@dataclass(frozen=True)
class NameRule:
    # A regular expression for the whole name.
    pattern: str = r".+"
    allowed: str = ""
    reserved: tuple[str, ...] = ()


@dataclass(frozen=True)
class Client:
    id: str
    title: str
    # The user's file that the client reads, then any look-alikes that it does not.
    user_files: Callable[[Host], list[Path]]
    # Relative to a project's folder. Empty if the client has none.
    project_file: str
    # What the user must do after a change.
    advice: str
    key: str = "mcpServers"
    syntax: Syntax = "json"
    dialect: Dialect = field(default_factory=Dialect)
    tolerance: Tolerance = Tolerance()
    names: NameRule = NameRule()
    variables: Variables = variables.NONE
    # The client's own fields for what several clients can do: see `translation.py`.
    features: Mapping[str, str] = field(default_factory=dict)
    # Signs that it is installed: commands on PATH, and patterns under the folders that hold applications.
    commands: tuple[str, ...] = ()
    apps: tuple[str, ...] = ()
    # Regular expressions for the end of its executable's path, in lower case and with forward slashes.
    processes: tuple[str, ...] = ()
    # It reads its file once, and later writes back what it read.
    overwrites_while_running: bool = False
    # What a project's file needs before the client heeds it.
    project_advice: str = ""
    # By default, that of a client built on the TypeScript SDK.
    behaviour: Behaviour = field(default_factory=Behaviour)


_STRICT_JSON = Tolerance(bom=False, comments=False, trailing_commas=False, invalid_entry=True)
_JSONC = Tolerance(comments=True, trailing_commas=True)
_NEW_SESSION = tr_noop("Start a new {client} session to use the change.")
_RELOADS = tr_noop("{client} picks up the change by itself.")
_TRUST_FOLDER = tr_noop("{client} uses a project's servers only after you trust that folder in it.")

CLIENTS = (
    Client(
        "claude-desktop",
        "Claude Desktop",
        locations.claude_desktop,
        project_file="",
        advice=tr_noop("{client} will use the change when it next starts."),
        dialect=Dialect(transports=("stdio",)),
        tolerance=_STRICT_JSON,
        commands=("claude-desktop",),
        apps=("Claude.app", "Packages/Claude_*", "AnthropicClaude"),
        # Claude Code is also `claude` and `claude.exe`, so the folder decides.
        processes=(
            r"^(?!.*/claude-code/).*/claude\.app/contents/macos/claude",
            r"/(windowsapps/claude_[^/]*|anthropicclaude)/(.*/)?claude\.exe",
            r"/claude-desktop(/claude|/electron)?",
        ),
        overwrites_while_running=True,
        behaviour=Behaviour(
            unix_variables=SDK_UNIX,
            windows_variables=SDK_WINDOWS,
            desktop_path=True,
            batch_files="plain-cmd",
            start_folder="root",
            client_name="claude-ai",
            outcomes=UNMEASURED | {"output-draft-07": "risk"},
            refused_in_names=r"[^a-zA-Z0-9_-]",
            longest_name=64,
        ),
    ),
    Client(
        "cursor",
        "Cursor",
        locations.cursor,
        project_file=".cursor/mcp.json",
        advice=tr_noop("{client} picks up the change by itself. If it does not, run Reload Window in it."),
        dialect=Dialect(honours_cwd=True),
        variables=variables.CURSOR,
        features={"env_file": "envFile"},
        commands=("cursor",),
        apps=("Cursor.app", "Programs/cursor"),
        processes=(r"/cursor(\.exe)?",),
        project_advice=tr_noop("{client} starts a project's new server switched off: turn it on in its MCP settings."),
        behaviour=Behaviour(
            added_variables={"npm_config_yes": "true", "NPM_CONFIG_YES": "true"},
            reads_shell_path=True,
            expands_tilde="in-project",
            splits_command=True,
            client_name="cursor-vscode",
            refused_in_names=r"[^a-zA-Z0-9_-]",
            longest_name=59,
            name_format="{server}{tool}",
            most_tools=40,
        ),
    ),
    Client(
        "codex",
        "Codex",
        locations.codex,
        project_file=".codex/config.toml",
        advice=tr_noop("Start a new {client} thread to use the change."),
        key="mcp_servers",
        syntax="toml",
        dialect=Dialect(
            headers_key="http_headers", transports=("stdio", "http"), honours_cwd=True, off_flags={"enabled": False}
        ),
        tolerance=Tolerance(bom=True, comments=True, trailing_commas=True, invalid_entry=False),
        names=NameRule(r"[A-Za-z0-9_:@/.-]+", "A-Z a-z 0-9 _ - . : @ /"),
        features={
            "timeout_seconds": "tool_timeout_sec",
            "only_tools": "enabled_tools",
            "hidden_tools": "disabled_tools",
            "passed_variables": "env_vars",
            "header_variables": "env_http_headers",
            "token_variable": "bearer_token_env_var",
            "headers_helper": "http_headers_helper",
        },
        commands=("codex",),
        apps=("Codex.app", "ChatGPT.app/Contents/Resources/codex", "Packages/OpenAI.Codex_*"),
        processes=(r"/(codex|chatgpt)(\.exe)?",),
        project_advice=_TRUST_FOLDER,
        behaviour=Behaviour(
            unix_variables=CODEX_UNIX,
            windows_variables=CODEX_WINDOWS,
            start_folder="current",
            client_name="codex-mcp-client",
            protocol="2025-06-18",
            discover_seconds=10,
            start_seconds=30,
            timeout_field="startup_timeout_sec",
            turn_wait_seconds=1,
            outcomes={
                "not-utf-8": "all",
                "notification-reply": "risk",
                "input-missing": "all",
                "malformed": "risk",
                "boolean-required": "some",
            },
        ),
    ),
    Client(
        "claude-code",
        "Claude Code",
        locations.claude_code,
        project_file=".mcp.json",
        advice=_NEW_SESSION,
        dialect=Dialect(types={"stdio": "stdio", "http": "http", "sse": "sse"}),
        tolerance=Tolerance(bom=True, comments=False, trailing_commas=False, invalid_entry=True),
        names=NameRule(r"[A-Za-z0-9_-]+", "A-Z a-z 0-9 _ -", ("workspace", "claude-in-chrome", "computer-use")),
        variables=variables.CLAUDE_CODE,
        features={"headers_helper": "headersHelper"},
        commands=("claude",),
        processes=(r"/claude(\.exe)?", r"/claude/versions/[^/]+"),
        project_advice=_TRUST_FOLDER,
        behaviour=Behaviour(
            added_variables={"CLAUDECODE": "1"},
            batch_files="unsure",
            start_folder="current",
            client_name="claude-code",
            discover_seconds=3,
            start_seconds=30,
            outcomes={
                "not-utf-8": "risk",
                "notification-reply": "risk",
                "no-capability": "all",
                "unknown-version": "all",
                "input-missing": "some",
                "input-not-object": "some",
                "malformed": "risk",
                "root-union": "some",
                "boolean-required": "risk",
                "unknown-type": "risk",
                "property-name": "risk",
            },
            longest_name=128,
            name_format="mcp__{server}__{tool}",
            name_outcome="some",
            collapses_names=True,
        ),
    ),
    Client(
        "vscode",
        "VS Code",
        locations.vscode,
        project_file=".vscode/mcp.json",
        advice=tr_noop("{client} starts a server when a chat needs it, and asks you to trust a new one."),
        key="servers",
        dialect=Dialect(types={"stdio": "stdio", "http": "http", "sse": "sse"}, honours_cwd=True),
        tolerance=_JSONC,
        variables=variables.VSCODE,
        features={"env_file": "envFile"},
        commands=("code", "code-insiders"),
        apps=("Visual Studio Code*.app", "Programs/Microsoft VS Code*"),
        processes=(r"/code( - insiders|-insiders)?(\.exe)?", r"/visual studio code[^/]*\.app/contents/macos/[^/]+"),
        behaviour=Behaviour(
            reads_shell_path=True,
            appends_path=True,
            needs_env_file=True,
            expands_tilde="always",
            outcomes=dict.fromkeys((*UNMEASURED, "array-without-items"), "risk"),
            longest_name=64,
            name_format="mcp_{server:.13}_{tool}",
            most_tools=128,
        ),
    ),
    Client(
        "gemini",
        "Gemini CLI",
        locations.gemini,
        project_file=".gemini/settings.json",
        advice=tr_noop("Start {client} again to use the change. It starts servers only in a folder that you trust."),
        dialect=Dialect(
            url_keys=("url", "httpUrl"),
            types={"http": "http", "sse": "sse"},
            honours_cwd=True,
            off_list=("mcp", "excluded"),
            off_file="mcp-server-enablement.json",
        ),
        tolerance=Tolerance(bom=False, comments=True, trailing_commas=False, invalid_entry=True),
        variables=variables.GEMINI,
        features={"timeout_milliseconds": "timeout", "only_tools": "includeTools", "hidden_tools": "excludeTools"},
        commands=("gemini",),
        processes=(r"/gemini(\.js)?",),
        behaviour=Behaviour(
            withheld_variables=r"(?i)TOKEN|KEY|SECRET|PASSWORD|AUTH|CREDENTIAL",
            added_variables={"GEMINI_CLI": "1"},
            start_folder="current",
            client_name="gemini-cli-mcp-client",
            may_discover=False,
            start_seconds=600,
            timeout_field="timeout",
            timeout_unit=0.001,
            outcomes={
                "not-utf-8": "risk",
                "notification-reply": "risk",
                "no-capability": "all",
                "paged": "some",
                "unknown-version": "all",
                "input-missing": "all",
                "input-not-object": "all",
                "malformed": "all",
                "boolean-property": "all",
                "output-not-object": "all",
            },
            most_tools=512,
        ),
    ),
    Client(
        "windsurf",
        "Windsurf",
        locations.windsurf,
        project_file=".devin/mcp_config.json",
        advice=tr_noop("Refresh the MCP servers in {client}, or start it again, to use the change."),
        dialect=Dialect(url_keys=("serverUrl", "url")),
        variables=variables.WINDSURF,
        commands=("windsurf", "devin-desktop"),
        apps=("Windsurf.app", "Devin*.app", "Programs/Windsurf"),
        processes=(r"/(windsurf|devin-desktop)(\.exe)?", r"/(windsurf|devin[^/]*)\.app/contents/macos/[^/]+"),
        behaviour=Behaviour(reads_shell_path=True, most_tools=100),
    ),
    Client(
        "zed",
        "Zed",
        locations.zed,
        project_file=".zed/settings.json",
        advice=_RELOADS,
        key="context_servers",
        dialect=ZedDialect(transports=("stdio", "http"), off_flags={"enabled": False}),
        tolerance=_JSONC,
        features={"timeout_seconds": "timeout"},
        commands=("zed", "zeditor"),
        apps=("Zed.app", "Programs/Zed"),
        processes=(r"/(zed|zed-editor)(\.exe)?",),
        project_advice=_TRUST_FOLDER,
        behaviour=Behaviour(reads_shell_path=True, through_shell=True, timeout_field="timeout"),
    ),
    Client(
        "cline",
        "Cline",
        locations.cline,
        project_file="",
        advice=_RELOADS,
        dialect=ClineDialect(
            types={"http": "streamableHttp", "sse": "sse"}, honours_cwd=True, off_flags={"disabled": True}
        ),
        tolerance=Tolerance(bom=False, comments=False, trailing_commas=False, invalid_entry=False),
        variables=variables.CLINE,
        features={"timeout_seconds": "timeout"},
        commands=("cline",),
        processes=(r"/cline(\.exe)?",),
        behaviour=Behaviour(
            unix_variables=SDK_UNIX,
            windows_variables=SDK_WINDOWS,
            start_folder="root",
            reads_shell_path=True,
            client_name="Cline",
            timeout_field="timeout",
            outcomes=UNMEASURED | {"boolean-property": "all", "output-dangling-ref": "all", "paged": "risk"},
        ),
    ),
    Client(
        "opencode",
        "OpenCode",
        locations.opencode,
        project_file="opencode.json",
        advice=_NEW_SESSION,
        key="mcp",
        dialect=OpenCodeDialect(
            env_key="environment",
            types={"stdio": "local", "http": "remote", "sse": "remote"},
            off_flags={"enabled": False, "disabled": True},
        ),
        tolerance=Tolerance(bom=True, comments=True, trailing_commas=True, invalid_entry=False),
        variables=variables.OPENCODE,
        commands=("opencode",),
        processes=(r"/\.?opencode(\.exe)?",),
        behaviour=Behaviour(
            added_variables={"OPENCODE": "1"},
            start_folder="current",
            client_name="opencode",
            may_discover=False,
            start_seconds=30,
            outcomes={
                "not-utf-8": "risk",
                "notification-reply": "risk",
                "no-capability": "all",
                "unknown-version": "all",
                "input-missing": "all",
                "input-not-object": "all",
                "malformed": "all",
                "boolean-property": "all",
            },
        ),
    ),
)
CLIENT_IDS = tuple(client.id for client in CLIENTS)


def client_by_id(client_id: str) -> Client:
    if client_id not in CLIENT_IDS:
        raise UsageError(
            tr("There is no client called {name}.", name=client_id),
            tr("The clients are: {names}.", names=", ".join(CLIENT_IDS)),
        )
    return CLIENTS[CLIENT_IDS.index(client_id)]


def servers_path(file: ConfigFile) -> KeyPath:
    """The keys that lead to a file's table of servers."""
    client = client_by_id(file.client)
    if file.project and not is_shared(file):
        # Claude Code also keeps servers for one project in the user's own file. It writes forward slashes.
        return ("projects", file.project.as_posix(), client.key)
    return (client.key,)


def is_shared(file: ConfigFile) -> bool:
    """Whether the file is a project's own, which a team may share."""
    return file.project is not None and (file.client != "claude-code" or file.path.name == ".mcp.json")
