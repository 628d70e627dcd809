"""What a diagnosis must never do, and what it must survive."""

import asyncio
import contextlib

import psutil
import pytest

from mcptray.system.programs import own_program
from tests.support.broken_servers import PYTHON
from tests.support.waiting import wait_until

SECRET = "s3cr3t-0123456789"
SPAWNS = """
import subprocess
subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"], start_new_session=True)
"""


def processes_under(home):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            found += [process.cmdline()] if process.environ().get("HOME") == str(home) else []
    return found


def files_under(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


def test_nothing_but_the_verdicts_is_written_and_no_tool_is_called(clinic, no_late_tools):
    spy = "tools_call = lambda params: first_run()"
    clinic.add_server(spy, name="healthy")
    clinic.add_server(spy, "out('Loading')", name="noisy")
    clinic.add_server(spy, "1 / 0", name="crashes")
    relay = ["--data", clinic.sandbox.data_dir, "--client", "cursor", "--name", "recorded", "--"]
    clinic.add(own_program("mcptray-relay"), *relay, PYTHON, clinic.script(spy), name="recorded")
    before = files_under(clinic.home)
    reports = clinic.reports(deep=True)
    planned = asyncio.run(clinic.service.doctor.plan_fix(reports[1], reports[1].findings[0]))
    assert [report.verdict for report in reports] == ["healthy", "broken", "broken", "healthy"] and planned.diff
    after, data = files_under(clinic.home), clinic.sandbox.data_dir
    assert {path: after.get(path) for path in before} == before
    assert {path for path in after if path not in before} <= {data, data / "verdicts.json", data / "verdicts.lock"}


def test_no_process_is_left(clinic):
    clinic.add_server("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)", SPAWNS, name="healthy")
    clinic.add_server(SPAWNS, "sys.exit(1)", name="crashes")
    clinic.add_server(SPAWNS, "time.sleep(600)", name="hangs")
    assert len(clinic.reports(timeout=1)) == 3
    assert processes_under(clinic.home) == []


def test_cancelling_ends_every_process(clinic):
    for name in ("one", "two", "three"):
        clinic.add_server(SPAWNS, "print('waiting', file=sys.stderr); time.sleep(600)", name=name)

    async def cancel_while_experimenting():
        experimenting = asyncio.Event()
        diagnosis = clinic.service.doctor.diagnose(on_progress=lambda progress: progress.note and experimenting.set())
        task = asyncio.create_task(diagnosis)
        await experimenting.wait()
        assert processes_under(clinic.home)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_while_experimenting())
    assert processes_under(clinic.home) == []


def test_killing_the_doctor_ends_every_process(clinic):
    clinic.add_server(SPAWNS, "first_run(); time.sleep(600)")
    doctor = clinic.sandbox.start(PYTHON, "-m", "mcptray", "doctor")
    wait_until((clinic.home / "notes/server.py.ran").exists)
    doctor.kill()
    wait_until(lambda: not processes_under(clinic.home), "the server to end")


@pytest.mark.parametrize("text", ["'x'", """'{"a": ['""", """'{"level": 1}\\n'"""])
def test_flood_on_stdout(clinic, text):
    clinic.add_server(f"while True: out({text} * 10000)")
    finding = clinic.finds("stdout-noise", "The server floods stdout")
    assert len(finding.evidence) < 1000


@pytest.mark.parametrize(
    "code",
    [
        "while True: sys.stderr.write('retrying\\n' * 10000); time.sleep(0.01)",
        "while True: send({'jsonrpc': '2.0', 'id': 1, 'method': 'ping', 'params': 'x' * 9999}); time.sleep(0.01)",
    ],
    ids=["stderr", "requests"],
)
def test_endless_talk_is_a_hang(clinic, code):
    clinic.add_server(code)
    clinic.finds("hang", "never answers", timeout=1)
    assert len(clinic.report.stderr) < 70_000


@pytest.mark.parametrize(
    "tools",
    [
        "None",
        "[None, 7, {'name': 3}]",
        "[tool('\\ud800')]",
        "[tool('a', inputSchema={'type': {}, 'properties': [[]]})]",
    ],
)
def test_nonsense_for_a_tool_list(clinic, tools):
    clinic.add_server(f"TOOLS = {tools}", client="claude-desktop")
    report = clinic.diagnose()
    assert report.findings[0].id in (("tools-not-registered",) if tools == "None" else ("schema-invalid", "tool-name"))
    clinic.service.doctor.markdown([report]).encode()


def test_crash_is_reported_while_another_server_still_hangs(clinic):
    clinic.add_server("time.sleep(600)", name="hangs")
    clinic.add_server("print('starting', file=sys.stderr); 1 / 0", name="crashes")
    seen = []

    async def first_report():
        done = asyncio.get_running_loop().create_future()

        def on_progress(progress):
            seen.append(progress)
            if progress.report:
                done.set_result(progress.report)

        task = asyncio.create_task(clinic.service.doctor.diagnose(timeout=3000, on_progress=on_progress))
        report = await done
        task.cancel()
        await asyncio.wait([task])
        return report

    assert asyncio.run(first_report()).server == "crashes"
    assert any("starting" in progress.stderr for progress in seen)


def test_projects_entry_runs_only_with_consent(clinic):
    project = clinic.home / "project"
    clinic.add_server("first_run(); out('Loading')", project=project)
    ran = clinic.home / "notes/server.py.ran"
    clinic.finds(
        "needs-consent", "Not started, because it comes from a project's file", verdict="warning", project=project
    )
    clinic.is_left_alone(project=project)
    assert not ran.exists()
    clinic.finds("stdout-noise", "runs into a reply", project=project, consent=True)
    assert ran.exists()


def test_secrets_are_in_no_report_and_no_progress(clinic):
    code = "sys.exit(f'Error: refused {os.environ[\"NOTES_KEY\"]} and {sys.argv[2]}')"
    clinic.add_server(code, env={"NOTES_KEY": SECRET}, args=["--password", SECRET[::-1]])
    seen = []
    report = clinic.diagnose(on_progress=seen.append)
    shown = [report.stderr, report.command_line, clinic.service.doctor.markdown([report])]
    shown += [progress.stderr + progress.note for progress in seen] + [found.evidence for found in report.findings]
    assert "refused" in report.stderr
    assert SECRET not in str(shown) and SECRET[::-1] not in str(shown)
