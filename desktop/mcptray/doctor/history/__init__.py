"""What happened in use, as the clients' processes and logs and our own traffic record tell it."""
