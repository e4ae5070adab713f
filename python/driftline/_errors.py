"""The exceptions and the warning that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """A failure whose message names the file, column or setting, and the cause."""

    __module__ = "driftline"


class UsageError(Error, ValueError):
    """The call itself was wrong: an unknown option, setting or value."""

    __module__ = "driftline"


class InputWarning(UserWarning):
    """The work was done, but something in the input was left out or changed."""

    __module__ = "driftline"


def require_version(found: object, known: int, path: str | None = None) -> None:
    """Of a stored format. A caller that gives no `path` names the file itself."""
    if found != known:
        cause = f"has version {found!r} of its format; this release reads version {known}"
        raise Error(f"{path}: {cause}" if path else cause)


@contextmanager
def blamed_on(path: str) -> Iterator[None]:
    """Names the file in errors, and makes errors of the faults that missing or unequal columns cause."""
    try:
        yield
    except UsageError:
        raise
    except Error as error:
        raise error if str(error).startswith(path) else Error(f"{path}: {error}") from None
    except (KeyError, IndexError, ValueError, TypeError, OverflowError) as error:
        raise Error(f"{path}: is incomplete or damaged: {error.args[0] if error.args else error}") from error
