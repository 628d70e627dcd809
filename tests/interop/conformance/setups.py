"""Borderline set-ups. None says what should happen: that is for the real client to show.

@HOME and @PROJECT stand for those folders. A path in `files` starts at the home folder, and dicts in one file merge.
"""

from dataclasses import dataclass, field

from tests.interop.conformance.loopback import URL
from tests.support.broken_servers import PYTHON

# The environment in which the client and the doctor are both started.
ENVIRONMENT = {
    "T_SET": "value",
    "T_EMPTY": "",
    "T_TOKEN": "sesame",
    "T_CERT_NAME": "withheld by its name",
    "T_LOGIN": "https://ann:wombat@example.com/",
    "T_BOTH": "from the shell",
    "T_URL": URL,
    "DATABASE_URL": "postgres:///notes",
}
GEMINI, QWEN, CLAUDE = ".gemini/settings.json", ".qwen/settings.json", ".claude/settings.json"
OPENCODE = ".config/opencode/opencode"
SLOW = "time.sleep(6)"
HELPER = """echo '{"Authorization": "Bearer sesame"}'"""


@dataclass(frozen=True)
class Setup:
    # The entry's fields. `args` follow the server's script, and `url` is filled in if it is True.
    fields: dict = field(default_factory=dict)
    # Lines for the server: see `broken_servers.py`.
    code: str = ""
    files: dict = field(default_factory=dict)
    # The clients that it applies to. All of them if empty.
    only: str = ""
    # Where the entry is, if not in the user's file: "project", or a file's path.
    place: str = ""
    # Further entries of the same name: their fields, by place.
    twins: dict = field(default_factory=dict)
    # The client's own command to run once the files are written.
    command: tuple = ()
    # Set-ups of one room share a home folder and one run of the client. One that spoils others needs its own.
    room: str = "main"


def remote(**fields):
    return {"url": True, **fields}


_REFERENCES = ["${T_SET}", "$T_SET", "${env:T_SET}", "%T_SET%", "~/x"]
_DEFAULTS = ["${T_UNSET:-d}", "${T_EMPTY:-d}", "${T_SET:-d}"]
_UNSET = ["${T_UNSET}", "a$b", "${T_EMPTY}"]
_LATE = ["${T_FILE}", "${T_BOTH}"]


def _as_env(values):
    return {f"T_{number}": value for number, value in enumerate(values)}


SETUPS = {
    "plain": Setup(),
    "crash": Setup(code="1 / 0"),
    "nocommand": Setup({"command": "no-such-program"}),
    "oddtext": Setup({"args": ["a b", "中文", "", 'q"\\'], "env": {"T_0": "C:\\中 文"}}),
    # Variables
    "argrefs": Setup({"args": _REFERENCES}),
    "envrefs": Setup({"env": _as_env(_REFERENCES)}),
    "argdefaults": Setup({"args": _DEFAULTS}),
    "envdefaults": Setup({"env": _as_env(_DEFAULTS)}),
    "argunset": Setup({"args": _UNSET}),
    "envunset": Setup({"env": _as_env(_UNSET)}),
    "escaped": Setup({"args": ["pa\\$word"], "env": {"T_0": "pa\\$word"}}),
    "braces": Setup({"args": ["{env:T_SET}", "{env:T_UNSET}"]}),
    "secretref": Setup({"env": {"T_0": "${T_TOKEN}", "T_TOKEN": "written"}}),
    "needstoken": Setup(code="os.environ['T_TOKEN']"),
    "needsdatabase": Setup(code="os.environ['DATABASE_URL']"),
    "pythonpath": Setup({"env": {"PYTHONPATH": "@HOME/lib"}}, "import t_library", {"lib/t_library.py": ""}),
    "forwarded": Setup({"env_vars": [{"name": "T_SET", "source": "local"}, "T_TOKEN"]}, only="codex"),
    "ownenvfile": Setup(
        {"args": _LATE, "env_vars": ["T_FILE", "T_BOTH"]},
        files={f"{folder}/.env": "T_FILE=sesame\nT_BOTH='from a file'\n" for folder in (".codex", ".gemini", ".qwen")},
        only="codex gemini qwen",
    ),
    "nearenvfile": Setup(
        {"args": ["${T_NEAR}", *_LATE]},
        files={"project/.env": "T_NEAR=near\n", ".gemini/.env": "T_FILE=far\n", ".qwen/.env": "T_FILE=far\n"},
        room="lists",
        only="gemini qwen",
    ),
    "settingsenv": Setup(
        {"args": ["${T_KEPT}", "${T_BOTH}"]},
        files={path: {"env": {"T_KEPT": "in settings", "T_BOTH": "in settings"}} for path in (CLAUDE, QWEN)},
        only="claude-code qwen",
    ),
    "projectdir": Setup({"args": ["${CLAUDE_PROJECT_DIR}"]}, "os.environ['CLAUDE_PROJECT_DIR']"),
    "fileref": Setup({"args": ["{file:./word}"]}, files={".config/opencode/word": "owl\n"}, only="opencode"),
    # Folders
    "cwd": Setup({"cwd": "@HOME/other place"}, files={"other place/x": ""}),
    "cwdrelative": Setup({"cwd": "sub"}, files={"project/sub/x": ""}),
    "cwdmissing": Setup({"cwd": "@HOME/gone"}),
    "cwdtilde": Setup({"cwd": "~"}),
    "relative": Setup(code="open('here')", files={"project/here": ""}),
    "oneline": Setup({"command": f"{PYTHON} -S"}),
    # Limits. The server sleeps for longer than that, so that no speed of the machine lets it through.
    "limit": Setup({"timeout": 1000}, SLOW, only="gemini opencode"),
    "limitseconds": Setup({"timeout": 1}, SLOW, only="cline"),
    "limitcodex": Setup({"startup_timeout_sec": 1}, SLOW, only="codex"),
    "limitqwen": Setup({"discoveryTimeoutMs": 1000}, SLOW, only="qwen"),
    # Output
    "banner": Setup(code="out('Notes ready\\n')"),
    # Switches
    "disabled": Setup({"disabled": True}),
    "untimedoff": Setup({"disabled": True, "timeout": None}, only="opencode"),
    "bothflags": Setup({"disabled": True, "enabled": True, "timeout": None}, only="opencode"),
    "notenabled": Setup({"enabled": False}),
    "excluded": Setup(files={path: {"mcp": {"excluded": ["excluded"]}} for path in (GEMINI, QWEN)}, only="gemini qwen"),
    "othercase": Setup(files={it: {"mcp": {"excluded": ["OtherCase"]}} for it in (GEMINI, QWEN)}, only="gemini qwen"),
    "globbed": Setup(files={path: {"mcp": {"excluded": ["glob*"]}} for path in (GEMINI, QWEN)}, only="gemini qwen"),
    "ownswitch": Setup(files={".gemini/mcp-server-enablement.json": {"ownswitch": {"enabled": False}}}, only="gemini"),
    "offhere": Setup(
        files={".claude.json": {"projects": {"@PROJECT": {"disabledMcpServers": ["offhere"]}}}}, only="claude-code"
    ),
    "denied": Setup(files={CLAUDE: {"deniedMcpServers": [{"serverName": "denied"}]}}, only="claude-code"),
    "deniedurl": Setup(
        remote(), files={CLAUDE: {"deniedMcpServers": [{"serverUrl": f"{URL}/deniedurl/*"}]}}, only="claude-code"
    ),
    "allowed": Setup(
        files={
            **{path: {"mcp": {"allowed": ["allowed", "nearenvfile", "projectoff"]}} for path in (GEMINI, QWEN)},
            CLAUDE: {"allowedMcpServers": [{"serverName": "allowed"}, {"serverName": "allapproved"}]},
        },
        only="claude-code gemini qwen",
        room="lists",
    ),
    "notallowed": Setup(only="claude-code gemini qwen", room="lists"),
    "projectoff": Setup(
        files={f"project/{path}": {"mcp": {"excluded": ["projectoff"]}} for path in (GEMINI, QWEN)},
        only="gemini qwen",
        room="lists",
    ),
    # Projects and approvals
    "inproject": Setup(place="project", only="codex claude-code gemini opencode qwen"),
    "approved": Setup(
        files={"project/.claude/settings.local.json": {"enabledMcpjsonServers": ["approved", "rejected"]}},
        place="project",
        only="claude-code",
    ),
    "rejected": Setup(files={CLAUDE: {"disabledMcpjsonServers": ["rejected"]}}, place="project", only="claude-code"),
    "allapproved": Setup(
        files={CLAUDE: {"enableAllProjectMcpServers": True}}, place="project", only="claude-code", room="lists"
    ),
    "qwenapproved": Setup(place="project", only="qwen", command=("mcp", "approve", "qwenapproved")),
    # Merged files. The two entries of one name differ in their arguments.
    "shadowed": Setup({"args": ["user"]}, twins={"project": {"args": ["project"]}}, only="codex gemini opencode"),
    "jsonc": Setup({"args": ["json"]}, twins={f"{OPENCODE}.jsonc": {"args": ["jsonc"]}}, only="opencode"),
    "offinjsonc": Setup(files={f"{OPENCODE}.jsonc": {"mcp": {"offinjsonc": {"enabled": False}}}}, only="opencode"),
    "dotfolder": Setup(place="project/.opencode/opencode.json", only="opencode"),
    "parent": Setup(files={CLAUDE: {"enabledMcpjsonServers": ["parent"]}}, place=".mcp.json", only="claude-code"),
    "extension": Setup(
        files={".gemini/extensions/x/gemini-extension.json": {"name": "x", "version": "1.0.0"}},
        place=".gemini/extensions/x/gemini-extension.json",
        only="gemini",
    ),
    # Remote entries
    "http": Setup(remote(headers={"X-Probe": "a"})),
    "untyped": Setup(remote(type=None), only="claude-code gemini cline"),
    "typedsse": Setup(remote(type="sse"), only="codex claude-code gemini cline qwen"),
    "headerref": Setup(remote(headers={"X-Probe": "${T_SET} ${env:T_SET} ${T_UNSET}."})),
    "nokeyed": Setup(remote()),
    "filekeyed": Setup(remote(bearer_token_env_var="T_FILE"), only="codex"),
    "helperkeyed": Setup(remote(http_headers_helper=HELPER, headersHelper=HELPER), only="codex claude-code"),
    # Shapes that may cost the whole file
    "urlref": Setup({"url": "${env:T_URL}/urlref/mcp"}, only="cline", room="url"),
    "besideurl": Setup(only="cline", room="url"),
    "number": Setup({"env": {"T_0": 80}}, only="codex claude-code opencode cline", room="number"),
    "besidenumber": Setup(only="codex claude-code opencode cline", room="number"),
}
