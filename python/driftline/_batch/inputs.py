"""The inputs of a run, and the names that their outputs get."""

import os
from collections.abc import Iterable
from pathlib import Path

from .._errors import UsageError

MAX_INPUTS = 1_000_000


def read_list(path: str) -> list[str]:
    """As `reco --list` reads it."""
    from .. import _core

    return [os.fsdecode(entry) for entry in _core.read_path_list(os.fsencode(path))]


def _name_of(path: Path, base: str | None) -> str:
    stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    if base is None:
        return stem
    if not path.is_relative_to(os.path.abspath(base)):
        raise UsageError(f"{path} is not below --base {base}")
    return str(path.parent.relative_to(os.path.abspath(base)) / stem)


def name_inputs(paths: Iterable[str], base: str | None) -> dict[str, str]:
    """Absolute paths by name: the file's name without its extension, after the folders that lie below `base`."""
    named: dict[str, str] = {}
    for path in map(os.path.abspath, paths):
        if os.fsencode(path).decode(errors="replace") != path:
            raise UsageError(f"{path!r}: its name is not UTF-8; rename it")
        if os.path.isdir(path):
            raise UsageError(f"{path}: is a folder; name the files in it, or give a --list of them")
        other = named.setdefault(_name_of(Path(path), base), path)
        if other != path:
            advice = (
                "rename one"
                if os.path.dirname(other) == os.path.dirname(path)
                else "give --base, to keep their folders"
            )
            raise UsageError(f"{other} and {path} would have the same outputs; {advice}")
        if len(named) > MAX_INPUTS:
            raise UsageError(f"there are more inputs than the limit of {MAX_INPUTS:,}")
    if not named:
        raise UsageError("batch needs inputs: files, --list FILE or both")
    return named
