"""Reaches a remote server with the SDK, signed in. The bridge and the inspector share it."""
