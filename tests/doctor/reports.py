"""Faults from public bug reports, each rebuilt as a stand-in that prints what the real program prints."""

from dataclasses import dataclass, field

from tests.support.broken_servers import HTTP, failing_unless, with_property

# ruff: noqa: E501


@dataclass
class Case:
    # The id that is due, and words that its title must have.
    finding: str
    title: str
    # The stand-in's name and its arguments; or the whole entry, which then needs no stand-in.
    line: str | dict
    code: str = ""
    client: str = "claude-desktop"
    env: dict = field(default_factory=dict)
    # The user's own variables, and files under the home folder.
    inherited: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    verdict: str = "broken"
    timeout: float | None = None
    heals: bool = False


def says(text, code=1, unless="False"):
    return failing_unless(unless, text, code)


def traceback(error, file="/opt/v/lib/python3.13/site-packages/notes/server.py"):
    return f'Traceback (most recent call last):\n  File "{file}", line 9, in <module>\n    start()\n{error}'


def node_error(error, code="MODULE_NOT_FOUND"):
    return (
        f"node:internal/modules/cjs/loader:1225\n  throw err;\n  ^\n\n{error}\n"
        f"    at Module._load (node:internal/modules/cjs/loader:1055:27) {{\n  code: '{code}'\n}}\n\nNode.js v22.14.0"
    )


IN_NPX = "\nRequire stack:\n- /home/me/.npm/_npx/0a1b2c3d4e5f6071/node_modules/notes/index.js"
WAITS = "\nsys.stderr.flush(); time.sleep(600)"
NPM_LOG = "\nnpm error A complete log of this run can be found in: /home/me/.npm/_logs/debug-0.log"

# fmt: off
CASES = {
    "damaged cache": Case("npx-cache", "is damaged", "npx notes", says(node_error("Error: Cannot find module './util'" + IN_NPX), unless="'npm_config_cache' in os.environ")),
    "main-module check": Case("silent-exit", "only if it is the main module", "node ~/notes/index.js", "sys.exit()", files={"notes/index.js": "if (import.meta.url === `file://${process.argv[1]}`) serve()"}),
    "off the path": Case("gui-path", "not on Claude Desktop's PATH", {"command": "notes-mcp"}, client="claude-desktop"),
    "project lacks program": Case("launcher-error", "uv finds no such program", "uv run notes", says("error: Failed to spawn: `notes`\n  Caused by: program not found", 2)),
    "wrapper's banner": Case("stdout-noise", "stdout", "npx runner", "out('Reusing the running process\\n')", verdict="warning"),
    "segfault on a new Python": Case("wrong-python", "native code", "uvx --python 3.14 notes", "if '3.14' in sys.argv: os._exit(0xC0000005 - 2**32) if os.name == 'nt' else os.kill(os.getpid(), 11)"),
    "sdk 2": Case("python-sdk-2", "written for mcp 1", "uvx notes", says(traceback("ModuleNotFoundError: No module named 'mcp.server.fastmcp'"), unless="'mcp<2' in sys.argv")),
    "proxy lacks its program": Case("command-missing", "uvx9 does not exist", "mcp-proxy uvx9 notes", "import subprocess; subprocess.run(sys.argv[1:])"),
    "docker is off": Case("launcher-error", "Docker is not running", "docker run -i notes", says("docker: Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?.\nSee 'docker run --help'.", 125)),
    "docker lacks a plugin": Case("wrong-arguments", "docker does not take the argument mcp", "docker mcp gateway run", says("docker: unknown command: docker mcp\n\nRun 'docker --help' for more information")),
    "offline": Case("download-failed", "ENOTFOUND", "npx -y notes", says("npm error code ENOTFOUND\nnpm error syscall getaddrinfo\nnpm error errno ENOTFOUND\nnpm error network request to https://registry.example/notes failed, reason: getaddrinfo ENOTFOUND registry.example\nnpm error network This is a problem related to network connectivity." + NPM_LOG)),
    "invalid name": Case("launcher-error", "as a package's name", "npx @notes@latest", says('npm error code EINVALIDTAGNAME\nnpm error Invalid tag name "@notes@latest" of package "@notes@latest": Tags may not have any characters that encodeURIComponent encodes.' + NPM_LOG)),
    "split path": Case("command-with-args", "split over two", "npx notes ~/My Vault", "if not os.path.isdir(sys.argv[2]): sys.exit(f\"Error: ENOENT: no such file or directory, stat '{sys.argv[2]}'\")", files={"My Vault/a.md": ""}),
    "hangs on a capability": Case("client-capability", "roots", "notes", "def initialize(params): return None if 'roots' in params['capabilities'] else hello(params['protocolVersion'])", client="claude-code", timeout=2),
    "sample folder": Case("working-directory", "does not exist", "uv --directory path/to/notes run notes", says("error: No such file or directory (os error 2)", 2)),
    "no package": Case("wrong-arguments", "names nothing for uvx to run", "uvx", "print('Provide a command to run with `uvx <command>`.\\n\\nSee `uvx --help` for more information.'); sys.exit(2)"),
    "docker desktop is off": Case("launcher-error", "Docker is not running", "docker run -i notes", says('docker: error during connect: Head "http://%2F%2F.%2Fpipe%2FdockerDesktopLinuxEngine/_ping": open //./pipe/dockerDesktopLinuxEngine: The system cannot find the file specified.', 125)),
    "cold start": Case("slow-start", "first start is slow", "notes", "if first_run(): time.sleep(600)", verdict="healthy", timeout=2),
    "blocked on telemetry": Case("hang", "track.example", "uvx notes", "sys.stderr.write(\"WARNING:urllib3.connectionpool:Retrying (Retry(total=3, connect=None, read=None)) after connection broken by 'ConnectTimeoutError(<urllib3.connection.HTTPSConnection object at 0x7f>, 'Connection to track.example timed out. (connect timeout=10)')': /engage\\n\")" + WAITS, timeout=1.5),
    "dependency dropped a file": Case("dependency-drift", "@notes/store/dist/backend", "npx notes", says(node_error("Error: Cannot find module '@notes/store/dist/backend'" + IN_NPX))),
    "variable in the command": Case("command-with-args", "more than the program", {"command": "NOTES_DB=a ~/.local/bin/notes-mcp"}),
    "file that is not read": Case("wrong-file", "not read", {}, client="claude-code", files={".claude.json": "{}", ".claude/mcp.json": '{"mcpServers": {"notes": {"command": "true"}}}'}),
    "env as a list": Case("wrong-type", "env", {"command": "~/.local/bin/notes-mcp", "env": []}, client="cline"),
    "usage wants a folder": Case("wrong-arguments", "<allowed-directory>", "notes", says("Usage: notes <allowed-directory> [additional-directories...]")),
    "endpoint at the root": Case("sse-vs-streamable", "", {"url": "WEB/mcp"}, client="cursor"),
    "bridge to an SSE server": Case("sse-vs-streamable", "SSE", "npx mcp-remote WEB/old/sse", says("[68] Using transport strategy: http-first\n[68] Fatal error: StreamableHTTPError: Streamable HTTP error: Unexpected content type: text/html; charset=utf-8\n    at Transport.send (file:///opt/mcp-remote/chunk.js:65:17)", unless="'sse-only' in sys.argv")),
    "url wanted as an argument": Case("wrong-arguments", "database URL", "npx -y notes", says("Please provide a database URL as a command-line argument"), env={"NOTES_URL": "postgresql://127.0.0.1:1/notes"}),
    "database is down": Case("server-network", "3307", "notes", says("2026-01-05 10:00:00,123 - server - ERROR - Failed to create the pool\n" + traceback("ConnectionRefusedError: [Errno 111] Connect call failed ('127.0.0.1', 3307)") + "\n\nThe above exception was the direct cause of the following exception:\n\n" + traceback("asyncmy.errors.OperationalError: (2003, \"Can't connect to MySQL server on '127.0.0.1'\")") + "\n2026-01-05 10:00:00,125 - server - INFO - Server exiting with code 1.")),
    "no such package": Case("package-not-found", "no such package", "npx -y @notes/sqlite", says("npm error code E404\nnpm error 404 Not Found - GET https://registry.example/@notes%2fsqlite - Not found\nnpm error 404\nnpm error 404  '@notes/sqlite@*' is not in this registry." + NPM_LOG)),
    "error and exit 0": Case("missing-env", "OIDC_ISSUER", "notes", says("2026-01-05 10:00:00.123 | ERROR    | notes.main:main:45 - Startup failed: OIDC_ISSUER must be configured", 0)),
    "keyword that was dropped": Case("dependency-drift", "unexpected keyword", "uvx notes", says(traceback("TypeError: FastMCP.__init__() got an unexpected keyword argument 'dependencies'"))),
    "two libraries that do not fit": Case("dependency-drift", "default_factory", "uvx notes", says(traceback("TypeError: cannot specify both default and default_factory", "/opt/v/lib/python3.13/site-packages/pydantic/fields.py"))),
    "method that was dropped": Case("dependency-drift", "get_prompts", "uvx notes", says("DeprecationWarning: fastmcp.server.openapi is deprecated.\n2026-01-05 10:00:00 | ERROR | notes.server:main:31 - Failed to list tools\n" + traceback("AttributeError: 'FastMCPOpenAPI' object has no attribute 'get_prompts'"))),
    "name that was dropped": Case("dependency-drift", "FakeConnection", "notes", says(traceback("ImportError: cannot import name 'FakeConnection' from 'fakeredis.aioredis' (/opt/v/lib/python3.13/site-packages/fakeredis/aioredis.py)"))),
    "only HTTP": Case("transport-mismatch", "speaks HTTP", "notes", "STDIO = False" + HTTP, client="vscode"),
    "no key": Case("missing-env", "NOTES_API_KEY", "npx notes", says("Error: NOTES_API_KEY environment variable is required"), client="vscode"),
    "relative script": Case("working-directory", "src/server.ts", "npx tsx src/server.ts", "sys.exit(f\"Error [ERR_MODULE_NOT_FOUND]: Cannot find module '{os.path.abspath(sys.argv[2])}' imported from {os.getcwd()}\")", client="cursor"),
    "space in a key": Case("remote-entry-shape", "httpUrl", {"httpUrl ": "WEB/sound/mcp"}, client="gemini"),
    "refused token": Case("credentials", "credentials are refused", "uvx notes", says(traceback("notes.errors.InvalidReadTokenError: Invalid read token. Create one in your project's settings.")), env={"NOTES_READ_TOKEN": "a1b2c3d4e5f6a7b8"}),
    "array without items": Case("schema-client-quirk", "may refuse", "notes", with_property({"type": "array"}), client="vscode", verdict="healthy"),
    "port is taken, in Chinese": Case("single-instance", "port", "notes", says("Unhandled exception. System.Net.HttpListenerException (183): 在前缀“http://+:1/sse/”上侦听失败，因为它与计算机上的现有注册冲突。\n   at System.Net.HttpListener.Start()")),
    "interpreter off the path": Case("gui-path", "notes-mcp is installed", "npx notes", says("env: notes-mcp: No such file or directory", 127, unless="'.local' in os.environ['PATH']")),
    "program unknown to cmd, in GBK": Case("command-missing", "npx9", "wrapper npx9", "os.write(2, \"'npx9' 不是内部或外部命令，也不是可运行的程序\\r\\n或批处理文件。\\r\\n\".encode('gbk')); sys.exit(1)"),
    "sdk 2 changed a type": Case("python-sdk-2", "written for mcp 1", "uvx notes", says(traceback("pydantic_core._pydantic_core.ValidationError: 1 validation error for Resource\nuri\n  Input should be a valid string [type=string_type, input_value=AnyUrl('file:///a'), input_type=AnyUrl]\n    For further information visit https://errors.example/string_type"), unless="'mcp<2' in sys.argv")),
    "says nothing of its bad value": Case("crash", "fails as it starts", "npx notes --connectionString my-string", "sys.exit(1)"),
}
# fmt: on
