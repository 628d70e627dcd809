"""The doctor at work on files in a throwaway home. In a file's text, PYTHON and SERVER make up a sound server."""

import asyncio
import json
import sys
from pathlib import Path

from mcptray.service.facade import Service

SERVER = Path(__file__).with_name("notes_server.py")
COMMAND = '"command": "PYTHON", "args": ["-S", "SERVER"]'
ENTRY = f"{{{COMMAND}}}"
SOUND = f'{{"mcpServers": {{"notes": {ENTRY}}}}}'
FIELDS = 'command = "PYTHON"\nargs = ["-S", "SERVER"]\n'
TABLE = f"[mcp_servers.notes]\n{FIELDS}"


class Practice:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.home = sandbox.home
        self.service = Service(sandbox.host())

    def on(self, os, **env):
        self.service = Service(self.sandbox.host(os, **env))

    def filled(self, text):
        for word, path in (("PYTHON", sys.executable), ("SERVER", SERVER), ("HOME_DIR", self.home)):
            text = text.replace(word, Path(path).as_posix())
        return text

    def path(self, client):
        return self.service.configs.file(client).path

    def write(self, where, content, encoding="utf-8"):
        """`where` is a client's id, or a path under the home."""
        path = where if "." in str(where) else self.path(where)
        if not isinstance(content, bytes):
            content = self.filled(content if isinstance(content, str) else json.dumps(content)).encode(encoding)
        return self.sandbox.write(path, content)

    def diagnose(self, client, name=None, **options):
        """Reports by server, with that on the whole file under None. It checks that nothing was written."""
        before = self._files()
        reports = asyncio.run(self.service.doctor.diagnose(name, [client], **options))
        assert self._files() == before
        return {report.server: report for report in reports}

    def cause(self, client, name="notes", **options):
        return self.diagnose(client, **options)[name].findings[0]

    def fix_all(self, client, **options):
        run = asyncio.run(self.service.doctor.fix_all(None, [client], **options))
        assert run.problems == ()
        return run

    def cured(self, client, **options):
        """The servers, after `--fix` has left each of them healthy and with tools."""
        return _healthy(self.fix_all(client, **options).reports)

    def choose(self, client, name, finding_id, summary, answers=None, **options):
        """Applies a fix that `--fix` must leave to the user."""
        report = self.diagnose(client, **options)[name]
        finding = next(found for found in report.findings if found.id == finding_id)
        [fix] = [fix for fix in finding.fixes if fix.summary == summary]
        assert fix is not finding.automatic_fix
        planned = asyncio.run(self.service.doctor.plan_fix(report, finding, answers, fix=fix))
        assert planned.works
        asyncio.run(self.service.doctor.apply_fix(planned))

    def healthy(self, client, **options):
        return _healthy(self.diagnose(client, **options).values())

    def _files(self):
        """All but the verdicts, which a diagnosis does remember."""
        verdicts = {self.service.host.data_dir / name for name in ("verdicts.json", "verdicts.lock")}
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file() and path not in verdicts}


def _healthy(reports):
    faults = [(found.id, found.evidence) for report in reports for found in report.findings if found.severity != "info"]
    assert faults == []
    assert all(report.tools for report in reports if report.server)
    return {report.server for report in reports}
