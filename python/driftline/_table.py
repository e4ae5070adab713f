"""Equally long, named columns."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

STATE = ("y", "z", "sin_phi", "tan_lambda", "q_over_pt")
_SURFACE_STATE = ("u", "v", "slope_u", "slope_v", "q_over_pt")
_SPECIES = ("electron", "pion", "kaon", "proton", "deuteron")


def _lower_triangle(names: tuple[str, ...]) -> list[str]:
    return [f"{row}_{column}" for count, row in enumerate(names, start=1) for column in names[:count]]


def part_names(name: str, width: int, beside: Container[str]) -> list[str]:
    """The flat columns that stand for a column with `width` numbers in each row, `beside` others."""
    parts: list[str] | tuple[str, ...] = [str(index) for index in range(width)]
    if name.endswith("cov") and width == 15:
        parts = _lower_triangle(_SURFACE_STATE if "slope_u" in beside else STATE)
    elif name == "n_sigma" and width == len(_SPECIES):
        parts = _SPECIES
    elif name in ("position", "direction", "origin", "drift", "across_rows", "along") and width == 3:
        parts = ("x", "y", "z")
    return [f"{name}_{part}" for part in parts]


def members(entries: Mapping[str, Any], group: str) -> dict[str, Any]:
    """Those named GROUP/NAME, by NAME."""
    return {name.rpartition("/")[2]: value for name, value in entries.items() if name.rpartition("/")[0] == group}


class Table(dict[str, Array]):
    """A dict of one-dimensional arrays, as `pandas.DataFrame` takes it.

    A column with several numbers in each row is listed by its parts, such as `position_x`, which are views. Its own
    name, such as `table["position"]`, gives the whole two-dimensional array.
    """

    def __init__(self, columns: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self._wide: dict[str, Array] = dict(columns._wide) if isinstance(columns, Table) else {}
        for name, column in (columns or {}).items():
            values = np.asarray(column)
            if values.ndim == 2:
                self._wide[name] = values
                self.update(zip(part_names(name, values.shape[1], columns or ()), values.T, strict=True))
            else:
                self[name] = values

    def __missing__(self, name: str) -> Array:
        if name in self._wide:
            return self._wide[name]
        raise KeyError(f"no column {name!r}; there are {', '.join(self) or 'none'}")

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(next(iter(self.values()), ()))

    def __repr__(self) -> str:
        return f"<driftline.Table of {self.size:,} rows: {', '.join(self)}>"
