from tests.doctor.config.practice import COMMAND
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".gemini/config/mcp_config.json",
    project_file=".agents/mcp_config.json",
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"serverUrl": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch=None,
    healthy=f'{{"mcpServers": {{"notes": {{{COMMAND}, "disabledTools": []}}}}}}',
)
