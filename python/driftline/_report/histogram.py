"""Histograms of whole numbers, which add up exactly and in any order."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._table import Array

_MOST_CELLS = 1 << 22
# The shares of a Gaussian that lie below -1 sigma, its mean and +1 sigma, as docs/tracking.md rounds them.
_QUANTILES = (0.16, 0.5, 0.84)
FEWEST_FOR_WIDTH = 20


@dataclass(frozen=True)
class Axis:
    """Bins that are even in x ("linear"), in log x ("log"), or in asinh(x / knee) ("asinh").

    The last kind resolves a peak near 0 whatever its width.
    """

    low: float
    high: float
    bins: int
    scale: str = "linear"
    knee: float = 1.0

    def _even(self, x: ArrayLike) -> Array:
        values = np.asarray(x, dtype=np.float64)
        if self.scale == "log":
            return np.asarray(np.log(np.maximum(values, 1e-300)))
        return np.asarray(np.arcsinh(values / self.knee)) if self.scale == "asinh" else values

    def at(self, place: ArrayLike) -> Array:
        """The value that lies this many bins above `low`."""
        even = self._even(self.low) + np.asarray(place) / self.bins * (self._even(self.high) - self._even(self.low))
        if self.scale == "log":
            return np.asarray(np.exp(even))
        return np.asarray(self.knee * np.sinh(even) if self.scale == "asinh" else even)

    def cell(self, x: ArrayLike) -> Array:
        """0 below the first bin; `bins + 1` above the last, and for NaN."""
        place = (self._even(x) - self._even(self.low)) * (self.bins / (self._even(self.high) - self._even(self.low)))
        return np.asarray(np.fmax(np.fmin(place + 1, self.bins + 1), 0).astype(np.int64))

    @property
    def edges(self) -> Array:
        return self.at(np.arange(self.bins + 1))

    @property
    def centres(self) -> Array:
        return self.at(np.arange(self.bins) + 0.5)


def numbered(count: int) -> Axis:
    """One bin for each whole number below `count`."""
    return Axis(-0.5, int(count) - 0.5, int(count))


def peaked(knee: float, high: float) -> Axis:
    """Bins of 5% of the value, or of the knee below that."""
    return Axis(-high, high, 2 * round(20 * float(np.arcsinh(high / knee))), "asinh", knee)


@dataclass(frozen=True)
class Peak:
    """The median, and half the distance between the 16th and 84th percentiles. NaN with too few entries."""

    entries: int
    median: float
    width: float

    @classmethod
    def of(cls, axis: Axis, cells: Array) -> Self:
        entries = int(cells.sum())
        if entries < FEWEST_FOR_WIDTH:
            return cls(entries, np.nan, np.nan)
        below = np.cumsum(cells)
        wanted = np.multiply(_QUANTILES, entries)
        cell = np.searchsorted(below, wanted)
        low, median, high = axis.at(np.clip(cell - (below[cell] - wanted) / cells[cell], 0, axis.bins))
        return cls(entries, float(median), float(high - low) / 2)

    # Both errors are those of a Gaussian sample.
    @property
    def width_error(self) -> float:
        return float(0.96 * self.width / np.sqrt(max(self.entries, 1)))

    @property
    def median_error(self) -> float:
        return float(1.25 * self.width / np.sqrt(max(self.entries, 1)))


@dataclass(frozen=True)
class Histogram:
    axes: tuple[Axis, ...]
    cells: Array  # with one more cell at either end of each axis

    @staticmethod
    def _empty(axes: tuple[Axis, ...]) -> Array:
        shape = [axis.bins + 2 for axis in axes]
        if min(shape) < 3 or np.prod(shape, dtype=np.float64) > _MOST_CELLS:
            raise ValueError(f"a histogram has the shape {shape}")
        return np.zeros(shape, np.int64)

    @classmethod
    def of(cls, *columns: tuple[Axis, ArrayLike], weights: Array | None = None) -> Self:
        """`weights` must be whole numbers."""
        axes = tuple(axis for axis, _ in columns)
        cells = cls._empty(axes)
        flat = np.ravel_multi_index([axis.cell(values) for axis, values in columns], cells.shape)
        cells += np.bincount(flat, weights, cells.size).astype(np.int64).reshape(cells.shape)
        return cls(axes, cells)

    @property
    def counts(self) -> Array:
        """Without what fell outside."""
        return self.cells[(slice(1, -1),) * len(self.axes)]

    def summed(self, *dropped: int) -> "Histogram":
        axes = tuple(axis for number, axis in enumerate(self.axes) if number not in dropped)
        return Histogram(axes, self.cells.sum(axis=dropped))

    def __getitem__(self, bin_number: int) -> "Histogram":
        return Histogram(self.axes[1:], self.cells[bin_number + 1])

    def __add__(self, other: "Histogram") -> "Histogram":
        return Histogram(self.axes, self.cells + other.cells)

    def peak(self) -> Peak:
        """Along the last axis, of all entries."""
        return Peak.of(self.axes[-1], self.cells.reshape(-1, self.cells.shape[-1]).sum(axis=0))

    def peaks(self) -> list[Peak]:
        """One for each bin of the first axis."""
        return [self[number].peak() for number in range(self.axes[0].bins)]

    def to_json(self) -> dict[str, Any]:
        filled = np.flatnonzero(self.cells)
        return {
            "axes": [asdict(axis) for axis in self.axes],
            "steps": np.diff(filled, prepend=0).tolist(),
            "values": self.cells.ravel()[filled].tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        axes = tuple(Axis(**axis) for axis in stored["axes"])
        cells = cls._empty(axes)
        steps, values = stored["steps"], stored["values"]
        if len(steps) != len(values) or not all(type(number) is int for number in steps + values):
            raise ValueError("a histogram's steps and values must be equally many whole numbers")
        cells.ravel()[np.cumsum(steps, dtype=np.int64)] = values
        return cls(axes, cells)
