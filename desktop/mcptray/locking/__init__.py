"""Locked installs: what an npx or uvx command asks for, installing that for good, and trying the result."""
