"""What stands in a managed entry in place of a credential: `mcptray-secret-0123456789ab`.

It means nothing to any client, shell or URL, so it can be the whole of a value or a part of one.
"""

import os
import re

REFERENCE = r"mcptray-secret-[0-9a-f]{12}"


def new_reference() -> str:
    """Also the name of its value in the secret store."""
    return f"mcptray-secret-{os.urandom(6).hex()}"


def references_in(text: str) -> list[str]:
    return re.findall(REFERENCE, text)
