from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".codebuddy/.mcp.json",
    project_file=".mcp.json",
    key="mcpServers",
    local={"type": "stdio", "command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"type": "http", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch=None,
    healthy=f"""{{/* mine */ "disabledMcpServers": ["old"],
        "mcpServers": {{"notes": {{{COMMAND}, "defer_loading": true}}}}}}""",
)
