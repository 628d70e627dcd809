"""Source for small stdio servers. A test adds the lines that break one, by replacing a name defined here."""

import sys
from textwrap import dedent

PYTHON = sys.executable

_PARTS = """\
import os, sys, time

# As Node and Go write. Python on Windows would use a code page that lacks the letters of the home's name.
if sys.stderr.encoding == "cp1252":
    sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")

# Importing json is a third of the cost of a server that only exits.
json = type("Lazy", (), {"__getattr__": lambda _, name: getattr(__import__("json"), name)})()

def tool(name, **fields):
    return {"name": name, "inputSchema": {"type": "object"}, **fields}

TOOLS = [tool("search")]
CAPABILITIES = {"tools": {}}
UNKNOWN = {"error": {"code": -32601, "message": "Method not found"}}

def out(data):
    os.write(1, data.encode() if isinstance(data, str) else data)

def first_run():
    marker = __file__ + ".ran"
    return not os.path.exists(marker) and not open(marker, "w").close()

def receive():
    return map(json.loads, sys.stdin.buffer)

def send(message):
    out(json.dumps(message) + "\\n")

def hello(version):
    return {"result": {"protocolVersion": version, "capabilities": CAPABILITIES,
                       "serverInfo": {"name": "notes", "version": "1.0"}}}

def initialize(params):
    return hello(params["protocolVersion"])

def tools_list(params):
    return {"result": {"tools": TOOLS}}

def notified(message):
    pass

def serve():
    for message in receive():
        if "id" not in message:
            notified(message)
        elif "method" in message:
            handler = globals().get(message["method"].replace("/", "_"), lambda params: UNKNOWN)
            if reply := handler(message.get("params") or {}):
                send({"jsonrpc": "2.0", "id": message["id"], **reply})
"""

LOCKS = "import fcntl; lock = open(__file__); fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)"
if sys.platform == "win32":
    # Shared with nobody, and created if need be.
    LOCKS = "import _winapi as w; lock = w.CreateFile(__file__ + '.lock', w.GENERIC_WRITE, 0, 0, 4, 0, 0)"
HEADERS_IN = """
def receive():
    length = 0
    while line := sys.stdin.buffer.readline():
        if line.lower().startswith(b"content-length:"):
            length = int(line.split(b":")[1])
        elif not line.strip() and length:
            yield json.loads(sys.stdin.buffer.read(length))
"""
HEADERS_OUT = """
def send(message):
    body = json.dumps(message)
    out(f"Content-Length: {len(body)}\\r\\n\\r\\n{body}")
"""
PAGES_OF_TWO = """
TOOLS = [tool(f"tool{n}") for n in range(5)]
def tools_list(params):
    start = int(params.get("cursor", 0))
    return {"result": {"tools": TOOLS[start:start + 2], **({"nextCursor": str(start + 2)} if start < 3 else {})}}
"""
MODERN = """
HINTS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
def server_discover(params):
    return {"result": {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES, **HINTS}}
def tools_list(params):
    return {"result": {"tools": TOOLS, **HINTS}}
"""
# Serves over HTTP unless the code before it has set STDIO.
HTTP = """
if not STDIO:
    import socket
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"Running on http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr)
    while True:
        with listener.accept()[0] as connection:
            body = json.dumps({"jsonrpc": "2.0", "id": 1, **hello("2025-11-25")})
            connection.recv(65536)
            connection.sendall(f"HTTP/1.1 200 OK\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n{body}".encode())
            while connection.recv(65536):
                pass
"""


def source(*changes):
    return "\n".join([_PARTS, *map(dedent, changes), "serve()\n"])


def with_odd_tool(**fields):
    return f"TOOLS.append({ ({'name': 'odd'} | fields)!r})"


def with_property(schema, name="a"):
    return with_odd_tool(inputSchema={"type": "object", "properties": {name: schema}})


def failing_unless(condition, stderr, code=1):
    """For the message of another runtime, which a server would print before it exits."""
    return f"if not ({condition}):\n    sys.stderr.write({dedent(stderr)!r} + '\\n')\n    sys.exit({code})"
