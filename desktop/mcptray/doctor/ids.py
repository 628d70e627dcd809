"""The stages of a diagnosis, and the id of every finding. Both are stable, and docs/findings.md explains each id."""

from enum import StrEnum

from mcptray.common.i18n import tr, tr_noop


class Stage(StrEnum):
    """The steps that a client takes on its way to a tool list, in order."""

    FILE = "file"
    SYNTAX = "syntax"
    ENABLED = "enabled"
    COMMAND = "command"
    START = "start"
    HANDSHAKE = "handshake"
    LIST = "list"
    TOOLS = "tools"
    CLIENT = "client"
    USE = "use"

    @property
    def label(self) -> str:
        return tr(_STAGE_LABELS[self])


_STAGE_LABELS = {
    Stage.FILE: tr_noop("In the file that the client reads"),
    Stage.SYNTAX: tr_noop("Syntax and shape"),
    Stage.ENABLED: tr_noop("Enabled and trusted"),
    Stage.COMMAND: tr_noop("Command, folder and variables"),
    Stage.START: tr_noop("Server starts"),
    Stage.HANDSHAKE: tr_noop("Handshake"),
    Stage.LIST: tr_noop("Tool list"),
    Stage.TOOLS: tr_noop("Names, schemas and limits"),
    Stage.CLIENT: tr_noop("Client is up to date"),
    Stage.USE: tr_noop("Calls in recent use"),
}


class FindingId(StrEnum):
    """Each with the stage at which its fault usually shows."""

    stage: Stage

    def __new__(cls, value: str, stage: Stage) -> "FindingId":
        member = str.__new__(cls, value)
        member._value_, member.stage = value, stage
        return member

    WRONG_FILE = "wrong-file", Stage.FILE
    CLIENT_REWRITES_CONFIG = "client-rewrites-config", Stage.FILE
    BOM = "bom", Stage.SYNTAX
    CONFIG_SYNTAX = "config-syntax", Stage.SYNTAX
    SMART_PUNCTUATION = "smart-punctuation", Stage.SYNTAX
    BACKSLASH_ESCAPE = "backslash-escape", Stage.SYNTAX
    DUPLICATE_KEY = "duplicate-key", Stage.SYNTAX
    WRONG_KEY = "wrong-key", Stage.SYNTAX
    WRONG_TYPE = "wrong-type", Stage.SYNTAX
    SERVER_NAME = "server-name", Stage.ENABLED
    DISABLED = "disabled", Stage.ENABLED
    OVERRIDDEN = "overridden", Stage.ENABLED
    PLUGIN_SETTINGS = "plugin-settings", Stage.ENABLED
    SWITCH_UNKNOWN = "switch-unknown", Stage.ENABLED
    UNTRUSTED_PROJECT = "untrusted-project", Stage.ENABLED
    NEEDS_CONSENT = "needs-consent", Stage.ENABLED
    GUI_PATH = "gui-path", Stage.COMMAND
    COMMAND_MISSING = "command-missing", Stage.COMMAND
    COMMAND_WITH_ARGS = "command-with-args", Stage.COMMAND
    BAD_EXECUTABLE = "bad-executable", Stage.COMMAND
    LAUNCHER_MOVED = "launcher-moved", Stage.COMMAND
    TILDE = "tilde", Stage.COMMAND
    WORKING_DIRECTORY = "working-directory", Stage.COMMAND
    UNEXPANDED_VARIABLE = "unexpanded-variable", Stage.COMMAND
    PLACEHOLDER = "placeholder", Stage.COMMAND
    MISSING_ENV = "missing-env", Stage.START
    ENV_STRIPPED = "env-stripped", Stage.COMMAND
    DOCKER_FLAGS = "docker-flags", Stage.COMMAND
    WINDOWS_CMD_SHIM = "windows-cmd-shim", Stage.COMMAND
    WINDOWS_SPACE_QUOTING = "windows-space-quoting", Stage.COMMAND
    STORE_PYTHON = "store-python", Stage.COMMAND
    FOLDER_PRIVACY = "folder-privacy", Stage.START
    PYTHON_SDK_2 = "python-sdk-2", Stage.START
    WRONG_PYTHON = "wrong-python", Stage.START
    OLD_NODE = "old-node", Stage.START
    NATIVE_MODULE = "native-module", Stage.START
    NPX_CACHE = "npx-cache", Stage.START
    PACKAGE_NOT_FOUND = "package-not-found", Stage.START
    LOCK_OUTDATED = "lock-outdated", Stage.START
    DEPENDENCY_DRIFT = "dependency-drift", Stage.START
    SINGLE_INSTANCE = "single-instance", Stage.START
    SILENT_EXIT = "silent-exit", Stage.START
    STOPPED = "stopped", Stage.START
    SERVER_HEALTH = "server-health", Stage.TOOLS
    SLOW_START = "slow-start", Stage.START
    DOWNLOAD_FAILED = "download-failed", Stage.START
    LAUNCHER_ERROR = "launcher-error", Stage.START
    INCOMPATIBLE_BINARY = "incompatible-binary", Stage.START
    WRONG_RUNTIME = "wrong-runtime", Stage.START
    RUNTIME_PERMISSION = "runtime-permission", Stage.START
    MISSING_DEPENDENCY = "missing-dependency", Stage.START
    WRONG_ARGUMENTS = "wrong-arguments", Stage.START
    WRONG_VALUE = "wrong-value", Stage.START
    MISSING_PATH = "missing-path", Stage.START
    FILE_ACCESS = "file-access", Stage.START
    INHERITED_VARIABLE = "inherited-variable", Stage.START
    SERVER_NETWORK = "server-network", Stage.START
    CREDENTIALS = "credentials", Stage.START
    CRASH = "crash", Stage.START
    HANG = "hang", Stage.HANDSHAKE
    STDOUT_NOISE = "stdout-noise", Stage.HANDSHAKE
    CONTENT_LENGTH_FRAMING = "content-length-framing", Stage.HANDSHAKE
    PRETTY_JSON = "pretty-json", Stage.HANDSHAKE
    MISSING_NEWLINE = "missing-newline", Stage.HANDSHAKE
    STDOUT_BUFFERING = "stdout-buffering", Stage.HANDSHAKE
    READS_TO_EOF = "reads-to-eof", Stage.HANDSHAKE
    ENCODING = "encoding", Stage.HANDSHAKE
    TRANSPORT_MISMATCH = "transport-mismatch", Stage.COMMAND
    PROTOCOL_VERSION = "protocol-version", Stage.HANDSHAKE
    PROTOCOL_2026 = "protocol-2026", Stage.HANDSHAKE
    REPLY_TO_NOTIFICATION = "reply-to-notification", Stage.HANDSHAKE
    CLIENT_CAPABILITY = "client-capability", Stage.HANDSHAKE
    NO_TOOLS_CAPABILITY = "no-tools-capability", Stage.HANDSHAKE
    REMOTE_ENTRY_SHAPE = "remote-entry-shape", Stage.COMMAND
    SSE_VS_STREAMABLE = "sse-vs-streamable", Stage.HANDSHAKE
    REMOTE_AUTH = "remote-auth", Stage.HANDSHAKE
    LOOPBACK_NETWORK = "loopback-network", Stage.START
    UNREACHABLE = "unreachable", Stage.LIST
    TOOLS_NOT_REGISTERED = "tools-not-registered", Stage.LIST
    LATE_TOOLS = "late-tools", Stage.LIST
    PAGINATION = "pagination", Stage.LIST
    SCHEMA_INVALID = "schema-invalid", Stage.TOOLS
    SCHEMA_CLIENT_QUIRK = "schema-client-quirk", Stage.TOOLS
    OUTPUT_SCHEMA_DIALECT = "output-schema-dialect", Stage.TOOLS
    TOOL_NAME = "tool-name", Stage.TOOLS
    TOOL_COUNT = "tool-count", Stage.TOOLS
    TOOL_QUALITY = "tool-quality", Stage.TOOLS
    NOT_RESTARTED = "not-restarted", Stage.CLIENT
    STALE_TOOLS = "stale-tools", Stage.CLIENT
    CLIENT_LOG = "client-log", Stage.CLIENT
    FAILING_CALLS = "failing-calls", Stage.USE
    UNANSWERED_CALLS = "unanswered-calls", Stage.USE
    SESSION_EXIT = "session-exit", Stage.USE
    ORPHANS = "orphans", Stage.CLIENT
    DOCTOR_ERROR = "doctor-error", Stage.COMMAND
