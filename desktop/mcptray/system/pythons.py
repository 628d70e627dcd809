"""Which Pythons mcptray runs on. The set-up script reads this on an old Python, so it imports nothing."""

OLDEST = (3, 11)


def is_from_store(folder: str) -> bool:
    """Microsoft Store's Python writes to a private copy of AppData, which the clients cannot see.

    The Pythons that the Store's install manager fetches are ordinary ones, in another folder.
    """
    return "\\windowsapps\\pythonsoftwarefoundation.python.3" in folder.lower()
