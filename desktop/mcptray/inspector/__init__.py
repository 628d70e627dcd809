"""Looks inside any server with the SDK's client: lists what it offers, and calls it."""
