"""The bundled servers' descriptions and settings, which the app writes and the servers read."""
