"""One module for each client, which sets `CLIENT`. Nothing else knows a client by name."""
