from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".cline/data/settings/cline_mcp_settings.json",
    project_file=None,
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"type": "streamableHttp", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"disabled": true',
    healthy=f"""{{"mcpServers": {{"notes": {{{COMMAND}, "disabled": false, "timeout": 60, "autoApprove": []}},
        "diary": {{"transport": {{"type": "stdio", {COMMAND}}}}}}}}}""",
    healthy_servers=2,
)
