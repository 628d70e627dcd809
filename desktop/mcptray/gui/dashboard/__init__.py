"""The table of servers on the first page, and what surrounds it."""
