"""The failures that we expect, and show without a traceback."""


class McptrayError(Exception):
    """What went wrong (`title`) and what to do about it (`remedy`), both already translated."""

    def __init__(self, title: str, remedy: str = "") -> None:
        if "://" in title + remedy:
            from mcptray.common.masking.redaction import redact_urls

            title, remedy = redact_urls(title), redact_urls(remedy)
        super().__init__(title, remedy)
        self.title = title
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.title}\n{self.remedy}" if self.remedy else self.title


class UsageError(McptrayError):
    """The request itself makes no sense. The command line exits with 2."""


class NotFoundError(McptrayError):
    """No server, client or change has that name."""


class ConflictError(McptrayError):
    """Going on would replace something, so the user must confirm."""


class StartError(McptrayError):
    """A bundled server cannot start. This is for the user, where a ToolError is for the model."""
