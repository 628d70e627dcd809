from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file="{app}/Trae CN/User/mcp.json",
    project_file=".trae/mcp.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch=None,
    healthy=f'{{"mcpServers": {{"notes": {{{COMMAND}, "env": {{"START_MCP_TIMEOUT_MS": "60000"}}}}}}}}',
)
