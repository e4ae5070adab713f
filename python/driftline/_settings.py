"""The settings of `reco`, which TOML nests and its command line writes with dots."""

import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from ._data import Data


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def settings_of(result: Data) -> dict[str, Any]:
    """The ones that made these tracks, by stage."""
    return tomllib.loads(result.texts.get("settings", ""))
