"""ROOT files with a TTree for each table. The description is JSON in the TObjString `driftline`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
import uproot

from .._errors import Error
from .._flat import Description, stored_name
from .._table import Array
from . import StoredTables, without_dates

_TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
_ROWS_IN_BASKET = 1 << 20


def _read_branch(branch: Any) -> Any:
    values = branch.array()
    # A branch such as cov[15] has the same length in every entry.
    return values.to_numpy() if "var" not in str(values.type) else values


@contextmanager
def open_tables(path: str) -> Iterator[tuple[StoredTables, Description]]:
    # Given a name, uproot would take it for an address or a pattern.
    with open(path, "rb") as stream, uproot.open(stream, array_cache=None) as file:
        classes = file.classnames(cycle=False)
        tables: StoredTables = {}
        for name in (name for name, kind in classes.items() if kind in _TREE_CLASSES):
            if not hasattr(file[name], "items"):
                raise Error(f"{path}: uproot {uproot.__version__} cannot read the RNTuple '{name}'; upgrade it")
            leaves = [(path, branch) for path, branch in file[name].items() if not branch.keys()]
            short = [path.replace("/", ".").rpartition(".")[2] for path, _ in leaves]
            tables[name] = {
                last if short.count(last) == 1 else path.rpartition("/")[2]: partial(_read_branch, branch)
                for last, (path, branch) in zip(short, leaves, strict=True)
            }
        text = str(file["driftline"]) if classes.get("driftline") == "TObjString" else None
        yield tables, Description.from_json(text, path)


def write(file: IO[bytes], _: str, tables: Mapping[str, Mapping[str, Array]], description: Description) -> None:
    with uproot.recreate(file) as output:
        output["driftline"] = description.to_json()
        for name, given in tables.items():
            columns = {column: without_dates(column, values) for column, values in given.items()}
            types = {column: "string" if one.dtype.kind == "U" else one.dtype for column, one in columns.items()}
            tree = output.mktree(stored_name(name), types)
            for first in range(0, len(next(iter(columns.values()))), _ROWS_IN_BASKET):
                rows = slice(first, first + _ROWS_IN_BASKET)
                tree.extend({column: np.ascontiguousarray(values[rows]) for column, values in columns.items()})
