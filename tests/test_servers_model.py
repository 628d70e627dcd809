"""The joined model of a server, which the window and the commands share."""

import asyncio

from mcptray.supervisor.state import State
from mcptray.supervisor.status import ServerStatus
from tests.support.plain import plain_entry


def test_entries_of_one_name_are_one_server_that_knows_where_they_differ(sandbox, service):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("a"), "files": plain_entry("theirs")}})
    sandbox.write(".gemini/settings.json", {"mcpServers": {"notes": plain_entry("b", env={"PATH": "/bin"})}})
    servers = service.inventory().servers([running := ServerStatus("system", state=State.RUNNING)], {})

    notes = servers["notes"]
    assert notes.differences(notes.entry_in("cursor")) == [(service.configs.file("gemini"), ["args"])]
    assert [notes.presence_in(client) for client in ("cursor", "codex")] == ["differs", "absent"]
    conditions = [servers[key].condition for key in ("system", "files", "clients/files")]
    assert conditions == [running, "needs-set-up", "unchecked"]


def test_a_verdict_holds_until_its_entry_changes(sandbox, service):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": {"command": "no-such-program"}}})
    (report,) = asyncio.run(service.doctor.diagnose("notes"))
    inventory = service.inventory()
    notes = inventory.servers([], {(report.file, "notes"): report})["notes"]
    assert (notes.condition, notes.presence_in("cursor"), inventory.still_holds(report)) == ("broken", "broken", True)
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("a")}})
    assert not service.inventory().still_holds(report)
