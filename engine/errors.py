"""Exception types shared by all layers."""


class SegueError(Exception):
    """An expected failure. The message is shown to the user: one line that names the cause."""


class BadInputError(SegueError):
    """An input file, name or value is invalid. No state was changed."""


class CancelledError(Exception):
    """Raised by a progress callback to cancel a long-running operation."""
