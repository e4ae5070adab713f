"""The exceptions and the warning that users see."""


class Error(Exception):
    """A failure whose message names the file, column or setting, and the cause."""

    __module__ = "driftline"


class UsageError(Error, ValueError):
    """The call itself was wrong: an unknown option, setting or value."""

    __module__ = "driftline"


class InputWarning(UserWarning):
    """The work was done, but something in the input was left out or changed."""

    __module__ = "driftline"
