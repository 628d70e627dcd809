from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".kiro/settings/mcp.json",
    project_file=".kiro/settings/mcp.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"disabled": true',
    healthy=f"""{{"powers": {{"mcpServers": {{"power-a": {{{COMMAND}}}}}}},
        "mcpServers": {{"notes": {{{COMMAND}, "autoApprove": []}}}}}}""",
    healthy_servers=2,
)
