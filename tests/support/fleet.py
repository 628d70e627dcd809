"""One server, spelt as four clients spell it."""

import json

OLD_KEY, NEW_KEY, OTHER_KEY = (f"ghp_{'Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ'}{tail}" for tail in ("old1", "new2", "othr"))


def write_servers(sandbox, service, **by_client):
    """`by_client` has each client's servers in its own shape, under its id with underscores."""
    for client, servers in by_client.items():
        path = service.configs.file(client.replace("_", "-")).path
        sandbox.write(path, _toml(servers) if client == "codex" else {"mcpServers": servers})


def entries(service, name):
    return {it.file.client: it.entry for it in service.configs.find(name)}


def _toml(servers):
    def value(it):
        pairs = isinstance(it, dict) and (f"{key} = {value(inner)}" for key, inner in it.items())
        return f"{{ {', '.join(pairs)} }}" if pairs else json.dumps(it, ensure_ascii=False)

    tables = (
        f"[mcp_servers.{name}]\n" + "".join(f"{key} = {value(it)}\n" for key, it in fields.items())
        for name, fields in servers.items()
    )
    return "# mine\n" + "\n".join(tables)
