"""`--fix`: through one fault to the next, and never beyond what it may do."""

import asyncio
import re

import pytest

from mcptray.clients.wrapping.relay import relay_invocation
from tests.support.broken_servers import HEADERS_IN, HEADERS_OUT, PYTHON, failing_unless, with_odd_tool
from tests.support.doctoring import describe

SEARCH = ["search"]
DESKTOP = "claude-desktop"


def fixed_ids(clinic, **options):
    run = clinic.fix_all(**options)
    assert [report.verdict for report in run.reports] == ["healthy"], (run.problems, describe(run.reports[0]))
    return [step.finding.id for fixed in run.fixed for step in fixed.planned.treatment.steps]


def test_faults_that_hide_each_other(clinic):
    clinic.env["JAVA_HOME"] = "/opt/java"
    changes = ["os.listdir(sys.argv[1])", "os.environ['JAVA_HOME']", "out('Loading')", "CAPABILITIES = {}"]
    clinic.program(".local/bin/notes-mcp", *changes)
    clinic.add("notes-mcp ~/.local", client=DESKTOP)
    expected = ["command-with-args", "gui-path", "tilde", "env-stripped", "stdout-noise", "no-tools-capability"]
    assert fixed_ids(clinic) == expected
    assert clinic.strict_tools() == SEARCH


def test_broken_file_hides_a_broken_entry(clinic):
    clinic.script("def send(message): print(json.dumps(message))")
    path = clinic.add(PYTHON, "~/notes/server.py", client=DESKTOP)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"]", b"],"))
    assert fixed_ids(clinic)[-2:] == ["tilde", "stdout-buffering"]
    assert clinic.strict_tools() == SEARCH


def test_only_the_mends_that_are_needed(clinic):
    clinic.add_server(HEADERS_IN, HEADERS_OUT, with_odd_tool())
    assert fixed_ids(clinic) == ["content-length-framing", "schema-invalid"]
    assert relay_invocation(clinic.entry).mends == ("framing-in", "schemas")
    assert clinic.strict_tools() == ["search", "odd"]


def test_fault_behind_the_relay_is_fixed_behind_it(clinic):
    clinic.add_server("out('Loading')", client="codex")
    assert fixed_ids(clinic) == ["stdout-noise"]
    path = clinic.file.path
    folder = re.escape(str(clinic.home / "notes")).replace("\\\\", "\\\\+")
    path.write_text(re.sub(folder, "~/notes", path.read_text("utf-8")), "utf-8")
    assert fixed_ids(clinic) == ["tilde"]
    assert relay_invocation(clinic.entry).mends == ("noise",)


def test_it_stops_at_a_fault_that_needs_the_user(clinic):
    clinic.program(".local/bin/notes-mcp", "os.environ['NOTES_DB']")
    clinic.add("notes-mcp", client=DESKTOP)
    run = clinic.fix_all()
    assert (run.fixed[0].planned.finding.id, run.reports[0].findings[0].id) == ("gui-path", "missing-env")


def test_fix_is_shown_can_be_undone_and_leaves_the_others_alone(clinic):
    clinic.add_server(name="other")
    path = clinic.add_server("out('Loading')")
    before, script = path.read_bytes(), (clinic.home / "notes/server.py").read_bytes()
    assert "+" in clinic.fix_all(dry_run=True).fixed[0].planned.diff
    assert path.read_bytes() == before
    assert [fixed.planned.report.server for fixed in clinic.fix_all().fixed] == ["notes"]
    assert clinic.entry.command == PYTHON and (clinic.home / "notes/server.py").read_bytes() == script
    clinic.service.configs.apply(clinic.service.configs.plan.undo())
    assert path.read_bytes() == before


@pytest.mark.parametrize("with_pin", ["", "if 'mcp<2' in sys.argv: sys.exit('No solution: you require mcp<2')"])
def test_fix_that_does_not_help_is_not_written(clinic, with_pin):
    said = "ModuleNotFoundError: No module named 'mcp.server.fastmcp'"
    clinic.add(clinic.program("bin/uvx", with_pin, failing_unless("False", said)), "notes")
    clinic.finds("python-sdk-2", "written for mcp 1")
    clinic.is_left_alone()


def test_wrong_answer_is_found_out_before_it_is_written(clinic):
    clinic.add(PYTHON, "server.py", client=DESKTOP)
    finding = clinic.finds("working-directory", "relative path")
    planned = asyncio.run(clinic.service.doctor.plan_fix(clinic.report, finding, {"folder": str(clinic.home)}))
    assert not planned.works


def test_what_the_user_switched_off_stays_off_and_is_not_started(clinic):
    clinic.add_server("first_run()", client="codex", enabled=False)
    clinic.is_left_alone()
    assert not (clinic.home / "notes/server.py.ran").exists()


def test_no_folder_is_trusted(clinic):
    project = clinic.home / "project"
    clinic.add_server("first_run()", client="codex", project=project)
    clinic.is_left_alone(project=project, consent=True)
    assert not (clinic.home / ".codex/config.toml").exists()


@pytest.mark.parametrize("fault", ["gui-path", "stdout-noise"])
def test_this_computers_paths_do_not_go_into_a_shared_file_unasked(clinic, fault):
    project = clinic.home / "project"
    program = clinic.program(".local/bin/notes-mcp", "out('Loading')" * (fault == "stdout-noise"))
    clinic.add("notes-mcp", project=project, env={"PATH": program.parent if fault == "stdout-noise" else "/usr/bin"})
    clinic.finds(fault, "", project=project, consent=True)
    clinic.is_left_alone(project=project, consent=True)
    assert clinic.cures() == SEARCH


def test_entries_are_repaired_together_however_many_there_are(clinic):
    script = clinic.script("open(__file__ + '.starts', 'a').write('.')")
    for number in range(22):
        clinic.add(PYTHON, script, client="codex", name=f"notes{number}", env={"PORT": number})
    run = clinic.fix_all()
    assert (len(run.fixed), run.problems, {report.verdict for report in run.reports}) == (22, (), {"healthy"})
    # Once to try its repair, and once for the report.
    assert len(script.with_suffix(".py.starts").read_text()) == 2 * 22
