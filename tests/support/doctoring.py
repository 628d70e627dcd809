"""Sets up an entry in a throwaway home, has the doctor look at it, and checks a fix with a strict client of its own."""

import asyncio
import json
import os
import subprocess
import sys
from textwrap import dedent

import pytest

from mcptray.clients.launch.launch import launch_for
from mcptray.clients.table import client_by_id
from mcptray.service.facade import Service
from tests.support.broken_servers import PYTHON, source
from tests.support.launchers import launcher

not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="this fault does not arise on Windows")


def except_on_windows(*values):
    """One case of a parametrized test."""
    return pytest.param(*values, marks=not_on_windows)


class Clinic:
    def __init__(self, sandbox):
        self.sandbox, self.home = sandbox, sandbox.home
        self.os = sandbox.host().os
        # What the user's own environment has, beyond the sandbox's.
        self.env = {}
        # So that a busy machine does not make every server too slow for Codex's first turn.
        self.codex_settings = "mcp_optional_startup_grace_ms = 0\n"
        self._entries = {}

    @property
    def service(self):
        return Service(self.sandbox.host(self.os, **self.env))

    def script(self, *changes, at="notes/server.py"):
        return self.sandbox.write(at, source(*changes))

    def program(self, at, *changes, first_line=f"#!{PYTHON}\n"):
        """A server that is a command by itself. On Windows its name gets `.exe`."""
        if sys.platform != "win32" or first_line != f"#!{PYTHON}\n":
            return self.executable(at, first_line + source(*changes))
        script = self.script(*changes, at=f"{at}-script.py")
        start = f"__file__ = {str(script)!r}\nexec(compile(open(__file__, 'rb').read(), __file__, 'exec'))"
        return self.sandbox.write(at.removesuffix(".exe") + ".exe", launcher(sys.base_prefix, PYTHON, start))

    def path_with(self, program):
        """A PATH that has this program, and the system's own."""
        return f"{program.parent}{os.pathsep}{self.sandbox.env['PATH']}"

    def write_desktop_log(self, text):
        """Claude Desktop's log of the server."""
        folder = {
            "linux": ".config/Claude/logs",
            "macos": "Library/Logs/Claude",
            "windows": "AppData/Roaming/Claude/logs",
        }
        return self.sandbox.write(f"{folder[self.os]}/mcp-server-notes.log", text)

    def shell_script(self, at, text):
        return self.executable(at, f"#!/bin/sh\n{dedent(text)}\n")

    def executable(self, at, text):
        if sys.platform == "win32":
            pytest.skip("needs #! lines")
        path = self.sandbox.write(at, text)
        path.chmod(0o755)
        return path

    def add_server(self, *changes, client="cursor", args=(), name="notes", **fields):
        return self.add(
            PYTHON, self.script(*changes, at=f"{name}/server.py"), *args, client=client, name=name, **fields
        )

    def add(self, command, *args, client="cursor", name="notes", project=None, **fields):
        """Writes the client's file as a user would, not through our own editor."""
        if sys.platform == "win32" and command in ("sh", "bash"):
            pytest.skip("needs a POSIX shell")
        if project:
            project.mkdir(exist_ok=True)
        file, row = self.service.configs.file(client, project), client_by_id(client)
        entries = self._entries.setdefault(file, {})
        entries[name] = json.loads(json.dumps({"command": command, "args": args, **fields}, default=str))
        if row.syntax == "toml":
            tables = (f"[{row.key}.{name}]\n" + "\n".join(_pairs(entry)) + "\n" for name, entry in entries.items())
            self.sandbox.write(file.path, "\n".join([self.codex_settings, *tables]))
        else:
            self.sandbox.write(file.path, {row.key: entries})
        self.file = file
        return file.path

    @property
    def installed(self):
        return self.service.configs.read(self.file).servers[0]

    @property
    def entry(self):
        return self.installed.entry

    def reports(self, *args, **options):
        return asyncio.run(self.service.doctor.diagnose(*args, **options))

    def diagnose(self, **options):
        (report,) = self.reports(**options)
        return report

    def finds(self, finding_id, title, evidence="", *, verdict="broken", **options):
        """Asserts the root cause."""
        self.report = report = self.diagnose(**options)
        assert report.findings, "nothing was found"
        first = report.findings[0]
        assert (first.id, report.verdict) == (finding_id, verdict), describe(report)
        assert title in first.title and evidence in first.evidence and first.remedy, describe(report)
        return first

    def finds_nothing(self, **options):
        report = self.diagnose(**options)
        assert report.verdict == "healthy", describe(report)
        return report

    def fix_all(self, **options):
        return asyncio.run(self.service.doctor.fix_all(**options))

    def heals(self):
        """Applies the root cause's automatic fix, which must leave it healthy. Returns what a strict client gets."""
        fix = self.report.findings[0].automatic_fix
        assert fix, "there is no automatic fix"
        trial = self.choose(fix.summary).planned.trial
        assert trial is None or trial.verdict == "healthy", describe(trial)
        return self.strict_tools()

    def is_left_alone(self, **options):
        before = self.file.path.read_bytes()
        assert not self.fix_all(**options).fixed
        assert self.file.path.read_bytes() == before

    def choose(self, summary="", answers=None):
        """Applies, as the window does, the fix of the root cause whose summary has these words."""
        doctor, finding = self.service.doctor, self.report.findings[0]
        fix = next(fix for fix in finding.fixes if summary in fix.summary)

        async def plan_and_apply():
            planned = await doctor.plan_fix(self.report, finding, answers, fix=fix)
            assert planned.works, describe(planned.trial)
            return await doctor.apply_fix(planned)

        return asyncio.run(plan_and_apply())

    def cures(self, summary="", answers=None):
        self.choose(summary, answers)
        return self.strict_tools()

    def strict_tools(self, call=None):
        """Every line must be the reply that is due, and the first page the whole list. `call` also calls that tool."""
        launch = launch_for(self.service.host, self.installed)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(launch.argv, env=launch.env, cwd=launch.cwd, **pipes) as server:

            def send(method, **message):
                server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **message}).encode() + b"\n")
                server.stdin.flush()

            def ask(method, **params):
                send(method, id=len(method), params=params)
                while "method" in (reply := json.loads(server.stdout.readline().decode())):
                    pass
                assert (reply["jsonrpc"], reply["id"]) == ("2.0", len(method)), reply
                return reply["result"]

            try:
                client = {"name": "strict", "version": "1"}
                hello = ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
                assert "2024" < hello["protocolVersion"] < "2026" and "tools" in hello["capabilities"], hello
                send("notifications/initialized")
                listed = ask("tools/list")
                assert "nextCursor" not in listed
                assert all(tool["inputSchema"]["type"] == "object" for tool in listed["tools"])
                return ask("tools/call", name=call) if call else [tool["name"] for tool in listed["tools"]]
            finally:
                server.terminate()


def describe(report):
    return "\n".join(f"{found.severity} {found.id}: {found.title}\n{found.evidence}" for found in report.findings)


def _pairs(table):
    for key, value in table.items():
        text = (
            "{" + ", ".join(_pairs(value)) + "}" if isinstance(value, dict) else json.dumps(value, ensure_ascii=False)
        )
        yield f"{key} = {text}"
