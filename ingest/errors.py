"""The two errors that users see. Each message names the cause and the fix."""


class DeskError(Exception):
    """A failure that the user can act on. The command line exits with 1."""


class UsageError(DeskError):
    """A wrong argument or setting. The command line exits with 2."""
