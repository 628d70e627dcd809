"""Runs a command beside a remote MCP server and a stand-in for a model. Start it in a network of its own.

usage: loopback.py FOLDER COMMAND...

The server at /NAME/mcp notes its headers in FOLDER/NAME, and the model's requests are added to FOLDER/model.
"""

import http.server
import json
import subprocess
import sys
import threading
from pathlib import Path

PORT = 8765
URL = f"http://127.0.0.1:{PORT}"
# The shortest whole answer in each API, by the end of its path.
_ANSWERS = {
    "responses": {"type": "response.completed", "response": {"id": "1"}},
    "completions": {"id": "1", "choices": [{"index": 0, "delta": {"content": "ok"}, "finish_reason": "stop"}]},
    "Content": {"candidates": [{"content": {"role": "model", "parts": [{"text": "ok"}]}, "finishReason": "STOP"}]},
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(405)

    do_DELETE = do_GET

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.path.partition("?")[0]
        if path.endswith("/mcp"):
            return self.serve_mcp(path.split("/")[1], json.loads(body))
        with Path(sys.argv[1], "model").open("ab") as requests:
            requests.write(body + b"\n")
        answer = next((answer for end, answer in _ANSWERS.items() if path.endswith(end)), {})
        end = "data: [DONE]\n\n" if path.endswith("completions") else ""
        return self.reply(200, f"data: {json.dumps(answer)}\n\n{end}", "text/event-stream")

    def serve_mcp(self, name, message):
        if "id" not in message:
            return self.reply(202)
        if name.endswith("keyed") and self.headers.get("Authorization") != "Bearer sesame":
            return self.reply(403)
        if message["method"] == "initialize":
            headers = {header: self.headers.get(header) for header in ("X-Probe", "Authorization")}
            Path(sys.argv[1], name).write_text(json.dumps(headers), encoding="utf-8")
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": name, "version": "1"}}
        result = {
            "initialize": {"protocolVersion": message.get("params", {}).get("protocolVersion"), **about},
            "tools/list": {"tools": [{"name": f"of_{name}_end", "inputSchema": {"type": "object"}}]},
            "ping": {},
        }.get(message["method"])
        outcome = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        return self.reply(200, json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}))

    def reply(self, status, body="", kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    # Clients connect to all their servers at once.
    request_queue_size = 128


if __name__ == "__main__":
    threading.Thread(target=Server(("127.0.0.1", PORT), Handler).serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[2:], stdin=subprocess.DEVNULL).returncode)
