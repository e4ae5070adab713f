"""Outputs that are either whole or absent."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ._errors import Error, UsageError

PathLike = str | os.PathLike[str]


def _same_file(one: PathLike, other: PathLike) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.isfile(one) and os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def refuse_overlap(inputs: Iterable[PathLike | None], outputs: Iterable[PathLike | None]) -> None:
    """Raises UsageError if an output is the same file as an input or as another output. Skips None."""
    taken = [(path, "the input") for path in inputs if path]
    for output in filter(None, outputs):
        for path, role in taken:
            if _same_file(output, path):
                raise UsageError(f"the output {os.fspath(output)} is the same file as {role} {os.fspath(path)}")
        taken.append((output, "the output"))


def require_suffix(path: str | None, *suffixes: str) -> None:
    """Guards data files against `-o *.h5` and the like."""
    if path and os.path.isfile(path) and os.path.getsize(path) > 0 and not path.lower().endswith(suffixes):
        raise UsageError(f"{path}: exists, and is not overwritten because its name does not end in {suffixes[0]}")


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """Gives a hidden file to write, which takes the name `path` only if the block succeeds.

    Entering checks that the file can be made, so enter before the work. A device or pipe receives a copy.
    """
    name = os.fspath(path)
    if os.path.isdir(name):
        raise Error(f"{name}: is a folder")
    is_stream = os.path.exists(name) and not os.path.isfile(name)
    target = Path(tempfile.gettempdir(), "driftline") if is_stream else Path(os.path.realpath(name))
    draft = target.with_name(f".{target.name[:200]}.{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        if os.path.exists(name) and not os.access(name, os.W_OK):
            raise Error(f"{name}: cannot be written: Permission denied")
        draft.touch(exist_ok=False)
        yield draft
        with draft.open("rb") as written:
            if is_stream:
                with open(name, "wb") as stream:
                    shutil.copyfileobj(written, stream)
                return
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename is not None and Path(error.filename) not in (draft, target, Path(name)):
            raise
        raise Error(f"{name}: cannot be written: {os.strerror(error.errno) if error.errno else error}") from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()
