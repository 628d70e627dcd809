"""Finds secrets in entries and in running text, and hides them."""
