"""Puts the relay or the bridge in front of an entry, and takes it off again."""
