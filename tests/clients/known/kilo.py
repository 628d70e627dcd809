from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".config/kilo/kilo.json",
    project_file="kilo.json",
    key="mcp",
    local={"type": "local", "command": ["/opt/notes", "--fast"], "environment": {"A": "1"}},
    remote={"type": "remote", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"enabled": false',
    healthy="""{"$schema": "https://app.kilo.ai/config.json", // mine
        "mcp": {"notes": {"type": "local", "command": ["PYTHON", "-S", "SERVER"], "enabled": true}}}""",
)
