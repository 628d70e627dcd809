"""`mcptray detach` says what will stop working, and strands nothing in the data folder."""

import json
import shutil
import sys

from mcptray.clients.wrapping.bridge import bridged_entry
from mcptray.clients.wrapping.relay import behind_relay, bundled_entry
from mcptray.model import Entry

SAVED = "mcptray-disabled-servers"


def put(service, client, *entries):
    for entry in entries:
        service.configs.apply(service.configs.plan.put(service.configs.file(client), entry))


def test_it_names_each_server_that_will_stop_and_no_other(sandbox, service, host):
    remote = Entry("web", url="https://example.com/mcp", transport="http")
    put(service, "claude-desktop", bridged_entry(host, remote))
    put(
        service,
        "cursor",
        bundled_entry(host, "cursor", "system"),
        Entry("unpacked", "node", (str(host.data_dir / "bundles" / "x" / "index.js"),)),
        Entry("by-variable", "node", (f"${{userHome}}/{host.data_dir.name}/bundles/x/index.js",)),
        Entry("served", "mcptray", ("serve", "files")),
        behind_relay(host, "cursor", Entry("recorded", "notes")),
        Entry("neighbour", "node", (f"{host.data_dir}-old/index.js",)),
    )
    said = sandbox.run("detach", "--dry-run").stderr
    named = {line.split()[1] for line in said.splitlines() if line.startswith("•")}
    assert named == {"web", "system", "unpacked", "by-variable", "served"}


def test_disabled_entries_outlive_the_data_folder(sandbox, service, host):
    remote = Entry("web", url="https://example.com/mcp", transport="http", headers={"X-Key": "k"}, enabled=False)
    put(service, "claude-desktop", bridged_entry(host, remote))
    put(service, "cursor", behind_relay(host, "cursor", Entry("笔记", "notes", env={"KEY": "1"}, enabled=False)))
    service.configs.set_path("cursor", sandbox.home / "elsewhere.json")
    earlier = sandbox.write(f"{SAVED}/cursor.json", "from an earlier detach")

    assert "笔记 (Cursor)" in sandbox.run("detach", "--dry-run").stderr
    assert list(earlier.parent.iterdir()) == [earlier]
    sandbox.run("detach")
    sandbox.run("detach")
    shutil.rmtree(sandbox.data_dir)

    assert sorted(path.name for path in earlier.parent.iterdir()) == [
        "claude-desktop.json",
        "cursor-2.json",
        "cursor.json",
    ]
    saved = earlier.with_name("cursor-2.json")
    notes = json.loads(saved.read_bytes())["mcpServers"]["笔记"]
    assert (notes["command"], notes["env"], earlier.read_text()) == ("notes", {"KEY": "1"}, "from an earlier detach")
    assert sys.platform == "win32" or saved.stat().st_mode & 0o077 == 0
    web = json.loads(earlier.with_name("claude-desktop.json").read_bytes())["mcpServers"]["web"]
    assert (web["url"], web["headers"]) == (remote.url, remote.headers)
    sandbox.run("import", saved, "--client", "cursor", "--no-check")
    assert service.configs.find("笔记")[0].entry.command == "notes"
