"""The sharer: a program that lets all sessions of a managed server use one process."""
