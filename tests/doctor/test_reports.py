"""The doctor names the cause of each rebuilt report."""

import json
import sys

import pytest

from tests.doctor.remote.web import Web
from tests.doctor.reports import CASES


@pytest.fixture(scope="module")
def web():
    server = Web()

    class Routed(server.RequestHandlerClass):
        def do_POST(self):
            self.path = {"/": "/sound", "/old/sse": "/page"}.get(self.path, self.path)
            super().do_POST()

    server.RequestHandlerClass = Routed
    yield server
    server.close()


@pytest.mark.parametrize("name", CASES)
def test_report(clinic, web, name, request):
    if name == "proxy lacks its program" and sys.platform == "win32":
        request.applymarker(
            pytest.mark.xfail(reason="Windows' error names no program, so it is taken for a missing file")
        )
    case = CASES[name]

    def placed(value):
        return json.loads(json.dumps(value).replace("~", json.dumps(str(clinic.home))[1:-1]).replace("WEB", web.url))

    for path, text in case.files.items():
        clinic.sandbox.write(path, text)
    clinic.env = placed(case.inherited)
    clinic.program(".local/bin/notes-mcp")
    if isinstance(case.line, str):
        program, *args = placed(case.line.split())
        clinic.add(clinic.program(f"bin/{program}", case.code), *args, client=case.client, env=placed(case.env))
    elif case.line:
        file = clinic.service.configs.file(case.client, None)
        clinic.sandbox.write(file.path, {"mcpServers": {"notes": placed(case.line)}})
    clinic.report = clinic.reports(timeout=case.timeout)[0]
    found = clinic.report.findings[0] if clinic.report.findings else None
    seen = found and f"{found.id}: {found.title}\n{found.evidence}\n{found.remedy}"
    assert found and (found.id, clinic.report.verdict) == (case.finding, case.verdict) and case.title in found.title, (
        seen
    )
    if case.heals:
        assert clinic.heals() == ["search"]
