"""Arrays on their way to and from the extension module."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import Error
from ._table import Array

if TYPE_CHECKING:
    from ._core import Parts


def require_numbers(values: Array, what: str) -> None:
    if values.dtype.kind not in "biuf":
        raise Error(f"{what} must hold numbers, not {'text' if values.dtype.kind in 'US' else values.dtype}")


def _as_buffer(name: str, values: Any) -> Array:
    """The same numbers in a type and layout that the module reads. Most arrays are not copied."""
    array = np.asarray(values)
    require_numbers(array, f"'{name}'")
    kind = np.dtype(np.uint8) if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
    if kind.kind == "f" and kind.itemsize not in (4, 8):
        kind = np.dtype(np.float64)
    buffer: Array = np.require(array, kind, ["C", "A"])
    return buffer


def to_parts(
    datasets: Mapping[str, Any], attrs: Mapping[str, Any] | None = None, texts: Mapping[str, str] | None = None
) -> "Parts":
    known: dict[str, Any] = {}
    for name, value in (attrs or {}).items():
        array = np.asarray(value)
        if array.dtype.kind in "iufU":
            known[name] = array.item() if array.size == 1 else _as_buffer(name, array.astype(np.float64))
    return {name: _as_buffer(name, values) for name, values in datasets.items()}, known, dict(texts or {})


def from_parts(parts: "Parts") -> tuple[dict[str, Array], dict[str, Any], dict[str, str]]:
    """The arrays are views of the module's memory."""
    datasets, attrs, texts = parts
    return (
        {name: np.asarray(buffer) for name, buffer in datasets.items()},
        {name: value if isinstance(value, int | float | str) else np.asarray(value) for name, value in attrs.items()},
        texts,
    )
