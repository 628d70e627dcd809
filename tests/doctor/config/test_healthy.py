"""Each client's file as its users have it, with other settings that look a little like servers."""

import pytest

from tests.doctor.config.practice import SOUND
from tests.support.clients import HOOKS, WITH_FILES, fixture_of


@pytest.mark.parametrize("client", WITH_FILES)
def test_a_healthy_file_raises_no_alarm(practice, client):
    practice.write(client, fixture_of(client).healthy)
    practice.write(".claude/settings.json", f'{{{HOOKS}, "statusLine": {{"type": "command", "command": "date"}}}}')
    practice.write(".cursor/mcp.json.txt", SOUND)
    names = practice.healthy(client)
    assert len(names) == fixture_of(client).healthy_servers
    assert None not in names
