"""Writing a server's log as the relay does, and reading it back."""

import json

from mcptray.common.logwriter.writer import LogWriter
from mcptray.logs.own import OwnLogs
from mcptray.logs.timeline import Timeline


def line(**fields):
    return json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"


def call(writer, number, tool, arguments=None, *, text="done", is_error=False):
    writer.sent(line(id=number, method="tools/call", params={"name": tool, "arguments": arguments or {}}))
    writer.received(line(id=number, result={"content": [{"type": "text", "text": text}], "isError": is_error}))


def write_stderr(data_dir, server, *chunks, client="", secrets=()):
    writer = LogWriter(data_dir, server, client, secrets)
    for chunk in chunks:
        writer.stderr(chunk.encode() if isinstance(chunk, str) else chunk)
    writer.close()


def read(data_dir, server="notes"):
    return list(Timeline(OwnLogs(data_dir, server, 10**9)).poll(final=True))


def texts(data_dir, server="notes"):
    return [record.text for record in read(data_dir, server)]


def log_files(data_dir):
    return sorted(data_dir.glob("logs/*/*"))


def on_disk(data_dir):
    return "".join(path.read_text(encoding="utf-8") for path in log_files(data_dir))
