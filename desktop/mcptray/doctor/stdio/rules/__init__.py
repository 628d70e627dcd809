"""Rules about a command, and about the tool list of any entry."""
