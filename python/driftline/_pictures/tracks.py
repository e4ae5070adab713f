"""What both pages need to know of a tracks file."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._data import Data
from .._errors import Error, UsageError
from .._table import Array, Table

NO_CLUSTER = 0xFFFFFFFF
NO_MOMENTUM, NO_DEDX = 1, 2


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


def has_momentum(data: Data) -> Array:
    tracks = data.tracks
    status = tracks.get("status", np.zeros(tracks.size, np.uint32))
    return np.asarray((status & NO_MOMENTUM == 0) & (tracks["q_over_pt"] != 0) & (data.attrs["bz"] != 0))


def momenta(data: Data) -> tuple[Array, Array]:
    """pT and p; NaN where they were not measured."""
    pt = 1 / np.abs(np.where(has_momentum(data), data.tracks["q_over_pt"], np.nan))
    return pt, pt * np.hypot(1, data.tracks["tan_lambda"])


def state_of(tracks: Table, end: str = "") -> tuple[Array, Array]:
    """The point and the azimuth, in the tracking frame, at the inner end or at `end`, "outer_"."""
    alpha, x, y, z, sin_phi = (tracks[end + name].astype(np.float64) for name in ("alpha", "x", "y", "z", "sin_phi"))
    cosine, sine = np.cos(alpha), np.sin(alpha)
    return np.c_[x * cosine - y * sine, x * sine + y * cosine, z], alpha + np.arcsin(np.clip(sin_phi, -1, 1))


def require_own_clusters(track: Array, hits: Array, clusters: int, row: Array | None) -> None:
    """Raises unless the hits can be indices of this many clusters, with these rows: tracks step from row to row."""
    if len(hits) > 0 and hits.max() >= clusters:
        raise Error(f"has {clusters:,} clusters, too few to be those that the tracks were made from")
    if row is not None:
        steps = np.diff(row[hits].astype(np.int64))[np.diff(track) == 0]
        if len(steps) >= 20 and np.mean(np.abs(steps) <= 1) < 0.4:
            raise Error("its clusters are not those that the tracks were made from")
