from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".junie/mcp/mcp.json",
    project_file=".junie/mcp/mcp.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch=None,
    healthy=f'{{"mcpServers": {{"notes": {{{COMMAND}, "timeout": 60000}}}}}}',
)
