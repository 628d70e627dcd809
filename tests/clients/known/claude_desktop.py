from tests.doctor.config.practice import COMMAND, ENTRY
from tests.support.clients import Fixture

FIXTURE = Fixture(
    user_file="{app}/Claude/claude_desktop_config.json",
    project_file=None,
    key="mcpServers",
    local={"command": "/opt/notes", "args": ["--fast"], "env": {"A": "1"}},
    remote=None,
    switch=None,
    healthy=f"""{{"globalShortcut": "Alt+Space", "preferences": {{"sidebarMode": "chat"}},
        "mcpServers": {{"我的 notes": {{{COMMAND}, "env": {{"NOTE": "他说“好”，C:\\\\temp — a\\nb"}}}}}},
        "_disabledServers": {{"old": {ENTRY}}}}}""",
)
