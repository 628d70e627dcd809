from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".config/opencode/opencode.json",
    project_file="opencode.json",
    key="mcp",
    local={"type": "local", "command": ["/opt/notes", "--fast"], "environment": {"A": "1"}},
    remote={"type": "remote", "url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"enabled": false',
    healthy="""{"$schema": "https://opencode.ai/config.json", "server": {"port": 4096},
        "command": {"test": {"template": "Run"}}, "lsp": {"mine": {"command": ["lsp"]}},
        "mcp": {"notes": {"type": "local", "command": ["PYTHON", "-S", "SERVER"], "enabled": true},
                "theirs": {"enabled": true}},}""",
)
