"""Regular expressions that compile at first use. Most are for a fault, and should not slow every start."""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._source), name)
        setattr(self, name, value)
        return value


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. Use the result's own methods: the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Deferred(pattern, flags))
