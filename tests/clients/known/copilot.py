from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".copilot/mcp-config.json",
    project_file=".github/mcp.json",
    key="mcpServers",
    local={"type": "local", "command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}, "tools": ["*"]},
    remote={"type": "http", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}, "tools": ["*"]},
    switch=None,
    healthy=f'{{"mcpServers": {{"notes": {{{COMMAND}, "type": "stdio", "tools": ["*"], "timeout": 9000}}}}}}',
)
