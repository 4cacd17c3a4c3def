"""What the engine refuses, in words meant for the caller."""


class TableError(ValueError):
    """The table cannot be read, or cannot be read in only one way."""

    columns: tuple[str, ...] = ()
    """The file's, where the reading came far enough to name them."""


class TableTooLargeError(TableError):
    """The table is past a stated limit."""


class SpecError(ValueError):
    """The spec cannot run on this table."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field
        self.reason = reason


class SearchError(RuntimeError):
    """The search ran, and has no subset to return."""
