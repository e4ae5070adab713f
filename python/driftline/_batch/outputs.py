"""The output folders. Workers write into hidden ones inside, and only the run itself gives files their names."""

import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .._errors import Error, UsageError
from .files import FileState, checksum_of_text, stamp
from .manifest import Record
from .task import OUTPUT_KINDS


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"{folder}: the folder cannot be made: {error.strerror}") from None


def _remove(folder: Path) -> None:
    # A worker that is still ending may add a file meanwhile.
    for _ in range(10):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.2)


@contextmanager
def scratch_folder(parent: Path, manifest: Path) -> Iterator[Path]:
    """Needs the manifest's lock, for it also removes what a killed run of that manifest left."""
    hidden = parent / f".batch-{checksum_of_text(os.path.relpath(manifest, parent))}.partial"
    _remove(hidden)
    try:
        # With a name of its own, so that workers of the killed run cannot write into it.
        make_folder(folder := hidden / secrets.token_hex(4))
        yield folder
    finally:
        _remove(hidden)


class OutputFolders:
    def __init__(self, folders: Mapping[str, Path], inputs: Iterable[str]) -> None:
        """`inputs` are all files that the run reads."""
        self._folders = folders
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._owners: dict[str, str] = {}
        self._succeeded: set[str] = set()

    def refuse_overlap(self, names: Iterable[str]) -> list[str]:
        """Returns the outputs' paths, but for those of an archive's further frames, which `publish` checks."""
        paths = [
            f"{folder}/{name}{OUTPUT_KINDS[kind].ending}" for name in names for kind, folder in self._folders.items()
        ]
        for path in paths:
            if os.path.realpath(path) in self._inputs:
                raise UsageError(f"the output {path} is also an input")
        return paths

    def note_owners(self, records: Iterable[Record]) -> None:
        for record in records:
            self._owners |= {state.path: record.name for state in record.all_outputs()}
            if record.error is None:
                self._succeeded.add(record.name)

    def publish(self, record: Record) -> Record:
        """Moves a record's outputs from the scratch folders to their names."""
        if record.error is not None and record.name in self._succeeded:
            return replace(record, outputs={})  # or the folder would mix the frames of two runs
        targets = {
            state.path: str((self._folders[kind] / record.name).with_name(Path(state.path).name.partition("_")[2]))
            for kind, states in record.outputs.items()
            for state in states
        }

        def move(state: FileState) -> FileState:
            make_folder(Path(target := targets[state.path]).parent)
            os.replace(state.path, target)
            return FileState(target, state.checksum, stamp(target))

        try:
            for state in record.all_outputs():
                self._require_free(targets[state.path], record.name, state.checksum)
            record = record.with_outputs(move)
        except (Error, OSError) as error:
            cause = f"{error.filename2}: cannot be written: {error.strerror}" if isinstance(error, OSError) else error
            return replace(record, error=f"{record.input.path}: {cause}", outputs={})
        self.note_owners([record])
        return record

    def _require_free(self, target: str, name: str, checksum: str) -> None:
        if not os.path.exists(target):
            return
        if os.path.realpath(target) in self._inputs or self._owners.get(target, name) != name:
            raise Error(f"its output {target} is an input, or belongs to another one")
        if not os.path.isfile(target) or not os.access(target, os.W_OK):
            raise Error(f"{target}: cannot be written: it is protected, or is not a file")
        # An archive may be the only copy of its frame.
        is_archive = target.endswith(OUTPUT_KINDS["archive"].ending)
        if is_archive and target not in self._owners and FileState.of(target).checksum != checksum:
            raise Error(f"{target} is an archive that this manifest does not know; move it, or choose another folder")
