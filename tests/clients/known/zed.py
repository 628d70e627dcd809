from tests.doctor.config.practice import COMMAND, ENTRY
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file=".config/zed/settings.json",
    on_windows="{app}/Zed/settings.json",
    project_file=".zed/settings.json",
    key="context_servers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote={"url": "https://example.com/mcp", "headers": {"X-Team": "a"}},
    switch='"enabled": false',
    healthy=f"""// Zed settings
        {{"terminal": {{"shell": {{"program": "fish"}}, "env": {{"A": "1"}}}}, "agent_servers": {{"other": {ENTRY}}},
        "formatter": {{"external": {{"command": "prettier", "arguments": []}}}},
        "lsp": {{"ruff": {{"binary": {{"path": "ruff"}}}}}},
        "context_servers": {{"notes": {{"source": "custom", {COMMAND}}}, "github": {{"settings": {{"url": "x"}}}},
            "diary": {{"command": {{"path": "PYTHON", "args": ["-S", "SERVER"]}}}},}}}}""",
    healthy_servers=2,
)
