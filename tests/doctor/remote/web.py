"""Hand-written HTTP servers on loopback, for faults that no SDK server has. The path's first part names the fault."""

import contextlib
import json
import queue
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOOL = {
    "name": "list_notes",
    "description": "Lists the titles of the notes in the notebook.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}


class Web(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        """With a file that holds a certificate and its key, it speaks HTTPS."""
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.methods = []
        self.streams = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.closing.set()
        for stream in self.streams:
            stream.put(None)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self):
        if self.path not in ("/old/sse", "/behind/sse"):
            return self._send(502 if self.path.startswith("http") else 404)
        self.server.streams.append(stream := queue.Queue())
        self._start(200, "text/event-stream")
        folder = "messages" if self.path == "/old/sse" else "inbox"
        self.wfile.write(f"event: endpoint\r\ndata: /{folder}/{self.server.streams.index(stream)}\r\n\r\n".encode())
        for reply in iter(stream.get, None):
            self.wfile.write(f"data: {json.dumps(reply)}\n\n".encode())
        return None

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.methods.append(message.get("method"))
        fault = "proxy" if self.path.startswith("http") else self.path.split("/")[1]
        reply = _reply(fault, message)
        match fault:
            case "proxy":
                self._send(502, "Bad Gateway")
            case "says":
                self._send(int(self.path.split("/")[2]), unquote(self.path.split("/")[3]))
            case "messages" | "behind" if fault == "messages" or "/inbox/" in self.path:
                if reply:
                    self.server.streams[int(self.path.rpartition("/")[2])].put(reply)
                self._send(202)
            case "page":
                self._send(200, "<html><h1>Welcome</h1></html>", "text/html")
            case "down":
                self._send(503, "Back soon")
            case "silent":
                self.server.closing.wait()
            case "endless":
                self._start(200, "application/json")
                while not self.server.closing.is_set():
                    self.wfile.write(b" " * 2**20)
            case "moved":
                self._start(301, "text/plain", Location="/sound/mcp")
            case "sound" | "chatty" | "one-version" | "unlisted" | "resources" | "bad-schema" | "paged":
                self._send(200 if reply else 202, json.dumps(reply) if reply else "", "application/json")
            case _:
                self._send(404)

    def _start(self, status, kind, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, status, body="", kind="text/plain"):
        self._start(status, kind)
        self.wfile.write(body.encode())


def _reply(fault, message):
    method, params = message.get("method"), message.get("params", {})
    answer = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" not in message and fault != "chatty":
        return None
    if method == "initialize" and fault == "one-version" and params["protocolVersion"] != "2024-11-05":
        answer = {"error": {"code": -32602, "message": "Unsupported protocol version"}}
    elif method == "initialize":
        capabilities = {"resources" if fault == "resources" else "tools": {}}
        about = {"protocolVersion": params["protocolVersion"], "serverInfo": {"name": "web", "version": "1"}}
        answer = {"result": {"capabilities": capabilities, **about}}
    elif method == "tools/list" and fault == "paged":
        is_first = "cursor" not in params
        answer = {"result": {"tools": [TOOL], "nextCursor": "2"} if is_first else {"tools": [TOOL | {"name": "more"}]}}
    elif method == "tools/list" and fault not in ("unlisted", "resources"):
        answer = {"result": {"tools": [TOOL, {"name": "odd"}] if fault == "bad-schema" else [TOOL]}}
    return {"jsonrpc": "2.0", "id": message.get("id"), **answer}
