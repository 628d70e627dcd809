from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".kimi-code/mcp.json",
    project_file=".kimi-code/mcp.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"enabled": false',
    healthy=f'{{"mcpServers": {{"notes": {{{COMMAND}, "transport": "stdio", "startupTimeoutMs": 60000}}}}}}',
)
