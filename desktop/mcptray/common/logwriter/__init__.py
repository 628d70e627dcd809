"""Writes a server's log files. The `logs` package reads them."""
