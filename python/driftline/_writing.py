"""Data to files of any format."""

import os
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from . import _formats
from ._columns import flat_columns, kind_of
from ._data import MAPS, Data
from ._errors import Error, InputWarning, UsageError
from ._flat import Description, flat_table, main_first, without_format
from ._outputs import PathLike, atomic_output, refuse_overlap
from ._table import Array, Table


def _tables_of(data: Any, table: str | None, path: str) -> tuple[dict[str, dict[str, Array]], Description]:
    if not isinstance(data, Data):
        columns = flat_columns(data, "the columns")
        name = table or kind_of(columns)
        return {name: columns}, Description(tables=[name])
    names = main_first(data.tables) if table is None else [table]
    if not names:
        raise Error(f"{path}: there is no table to write")
    for group in MAPS:
        if table is None and any(name.startswith(group + "/") for name in data):
            warnings.warn(f"{path}: left out /{group}, which only a frame can hold", InputWarning, stacklevel=4)
    attrs = data.attrs if table is None else without_format(data.attrs)
    return {name: flat_table(data, name) for name in names}, Description(attrs, data.texts, names)


def write_any(
    path: str, data: Any, table: str | None = None, inputs: Iterable[PathLike | None] = (), draft: Path | None = None
) -> dict[str, tuple[str, int]]:
    """Returns each table's file and rows. If the caller gives a `draft` for `path`, it also renames it."""
    format_name = _formats.format_of_name(path)
    module = _formats.module_of(format_name)
    with ExitStack() as outputs:
        draft = draft or outputs.enter_context(atomic_output(path))
        if format_name == "hdf5" and isinstance(data, Data) and "format" in data.attrs and table is None:
            with draft.open("w+b") as file:
                module.write_datasets(file, data, Description(data.attrs, data.texts))
            return {name: (path, data.table(name).size) for name in main_first(data.tables)}
        tables, description = _tables_of(data, table, path)
        main, *others = tables
        siblings = {name: _formats.sibling(path, name) for name in others if _formats.holds_one_table(format_name)}
        refuse_overlap(inputs, [path, *siblings.values()])
        with draft.open("w+b") as file:
            module.write(file, path, {main: tables[main]} if siblings else tables, description)
        for name, other in siblings.items():
            alone = Description(without_format(description.attrs), description.texts, [name])
            with outputs.enter_context(atomic_output(other)).open("w+b") as file:
                module.write(file, other, {name: tables[name]}, alone)
        return {name: (siblings.get(name, path), Table(columns).size) for name, columns in tables.items()}


def write(path: PathLike, data: Any, *, table: str | None = None) -> list[Path]:
    """Writes Data, named columns or an archive's bytes, whole or not at all, and returns the files that it made.

    The name's ending chooses the format: .h5, .csv, .parquet, .root, .npz, or .dlz for an archive. CSV and Parquet
    hold one table, so the others go beside it, as tracks.hits.csv. `table` writes only that one.
    """
    name = os.fspath(path)
    if isinstance(data, bytes | bytearray | memoryview) or name.lower().endswith(".dlz"):
        archive = data.archive if isinstance(data, Data) else data
        if not isinstance(archive, bytes | bytearray | memoryview):
            raise UsageError(f"{name}: there is no archive to write; use pack, or reconstruct with archive=True")
        if _formats.names_a_table(name):
            raise UsageError(f"{name}: an archive's name should end in .dlz; to write its tables, decompress it first")
        with atomic_output(name) as draft:
            draft.write_bytes(archive)
        return [Path(name)]
    return list(dict.fromkeys(Path(file) for file, _ in write_any(name, data, table).values()))
