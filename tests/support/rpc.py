"""A small MCP client for tests. It speaks raw JSON-RPC, in either era, to a server on a child's pipes."""

import itertools
import json
import subprocess
import sys
import threading

from tests.support.waiting import wait_until

SERVERS = (sys.executable, "-P", "-m", "mcptray_servers")
LEGACY, MODERN = "2025-11-25", "2026-07-28"
CLIENT_INFO = {"name": "test", "version": "1"}
MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
}


def serve(sandbox, kind, *, era=LEGACY, env=None, **settings):
    """A bundled server, ready for calls. A list gives a setting several times."""
    lists = {key: value if isinstance(value, list) else [value] for key, value in settings.items()}
    options = [f"--set={key}={item}" for key, items in lists.items() for item in items]
    return Session(sandbox, *SERVERS, kind, *options, era=era, env=env)


def text_of(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


class Session:
    def __init__(self, sandbox, *command, era=LEGACY, env=None, capabilities=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = sandbox.start(*command, env=env, **pipes)
        self.era = era
        self.notifications = []
        # What the server has asked of us.
        self.questions = []
        self.stderr = []
        self._replies = {}
        self._ended = False
        self._arrived = threading.Condition()
        self._ids = itertools.count(1)
        for reader in (self._read_messages, self._read_stderr):
            threading.Thread(target=reader, daemon=True).start()
        if era == MODERN:
            self.opening = self.request("server/discover")
        else:
            terms = {"protocolVersion": era, "capabilities": capabilities or {}, "clientInfo": CLIENT_INFO}
            self.opening = self.request("initialize", **terms)
            self.notify("notifications/initialized")

    def send(self, method, /, **params):
        """Returns the request's id, without waiting."""
        request_id = next(self._ids)
        meta = {"_meta": MODERN_META} if self.era == MODERN else {}
        self._write({"id": request_id, "method": method, "params": params | meta})
        return request_id

    def notify(self, method, /, **params):
        self._write({"method": method, "params": params})

    def answer(self, question, **result):
        self._write({"id": question["id"], "result": result})

    def reply_to(self, request_id):
        """The whole message."""
        with self._arrived:
            self._arrived.wait_for(lambda: request_id in self._replies or self._ended, 120)
        assert request_id in self._replies, "no reply\n" + "\n".join(self.stderr)
        return self._replies.pop(request_id)

    def request(self, method, /, **params):
        message = self.reply_to(self.send(method, **params))
        assert "result" in message, message
        return message["result"]

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def call(self, tool, /, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)

    def data(self, tool, /, **arguments):
        """The structured result of a call that must succeed."""
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def refusal(self, tool, /, **arguments):
        """The text of a call that must fail."""
        result = self.call(tool, **arguments)
        assert result.get("isError"), result
        return text_of(result)

    def logged(self, *parts):
        """Waits for the line of stderr that has all of `parts`."""

        def find():
            return next((line for line in self.stderr if all(part in line for part in parts)), None)

        return wait_until(find, f"a line with {parts} on stderr")

    def _write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _read_messages(self):
        for line in self.process.stdout:
            message = json.loads(line)
            with self._arrived:
                if "id" in message and "method" in message:
                    self.questions.append(message)
                elif "id" in message:
                    self._replies[message["id"]] = message
                else:
                    self.notifications.append(message)
                self._arrived.notify_all()
        with self._arrived:
            self._ended = True
            self._arrived.notify_all()

    def _read_stderr(self):
        for line in self.process.stderr:
            self.stderr.append(line.decode().rstrip())
