"""How a client starts a server, and what an entry needs in order to start."""
