"""What the doctor, the relay and the bridge know of MCP. Standard library only, quick to import, and no I/O."""
