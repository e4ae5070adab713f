"""Plotly's traces and layouts, as plain data. report.js adds the style."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._table import Array
from .histogram import Axis, Histogram
from .results import ratio

Json = dict[str, Any]
# Told apart by readers with any common kind of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_SYMBOLS = ("circle", "square-open", "diamond", "triangle-up-open", "square", "circle-open")


def axis(title: str, scale: str = "linear", **more: Any) -> Json:
    ticks = {"dtick": "D2", "minorloglabels": "complete"} if scale == "log" else {}
    return {"title": {"text": title, "standoff": 8}, "type": scale, **ticks, **more}


def figure(title: str, caption: str, x: Json, y: Json, traces: Sequence[Json | None]) -> Json | None:
    """None if there is nothing to draw."""
    drawn = [trace for trace in traces if trace]
    layout = {"xaxis": x, "yaxis": y, "showlegend": any(trace.get("name") for trace in drawn)}
    return {"title": title, "caption": caption, "data": drawn, "layout": layout} if drawn else None


def _named(name: str) -> Json:
    return {"name": name, "showlegend": bool(name)}


def _filled(counts: Array, tail: float = 0) -> slice:
    """The bins that hold all but a share `tail` at either end."""
    below = np.cumsum(counts)
    first = np.searchsorted(below, tail * below[-1], side="right")
    return slice(int(first), int(np.searchsorted(below, (1 - tail) * below[-1])) + 1)


def steps(histogram: Histogram, name: str = "", colour: int = 0, merge: int = 0, tail: float = 0) -> Json | None:
    """Bins are drawn `merge` at a time; by default as suits the number of entries."""
    if not histogram.counts.any():
        return None
    shown = _filled(histogram.counts, tail)
    merge = merge or max(1, int((shown.stop - shown.start) / (10 + np.sqrt(histogram.counts.sum()))))
    starts = np.arange(shown.start - shown.start % merge, shown.stop + merge, merge)
    below = np.concatenate([[0], np.cumsum(histogram.counts)])
    return {
        "x": np.repeat(histogram.axes[0].at(starts), 2),
        "y": np.pad(np.repeat(np.diff(below[np.minimum(starts, len(below) - 1)]), 2), 1),
        "mode": "lines",
        "line": {"color": COLOURS[colour], "width": 1.5},
        "fill": "tozeroy",
        "fillcolor": COLOURS[colour] + "22",
        **_named(name),
    }


def line(x: ArrayLike, y: ArrayLike, colour: str, name: str = "") -> Json | None:
    if not np.isfinite(y).any():
        return None
    style = {"color": colour, "width": 1.2, "dash": "dash"}
    return {"x": x, "y": y, "mode": "lines", "line": style, "hoverinfo": "skip", **_named(name)}


def points(x: ArrayLike, y: ArrayLike, error: ArrayLike, name: str = "", colour: int = 0) -> Json | None:
    """`error` has one value a point, or two rows: down and up."""
    known = np.isfinite(y)
    if not known.any():
        return None
    down, up = np.broadcast_to(error, (2, len(known)))[:, known]
    return {
        "x": np.asarray(x)[known],
        "y": np.asarray(y)[known],
        "error_y": {"array": up, "arrayminus": down, "symmetric": False, "thickness": 1, "width": 0},
        "mode": "markers",
        "marker": {"color": COLOURS[colour], "size": 7 if known.sum() < 50 else 4, "symbol": _SYMBOLS[colour]},
        **_named(name),
    }


def shares(x: ArrayLike, part: Array, whole: Array, name: str = "", colour: int = 0, fewest: int = 5) -> Json | None:
    """In percent, with Wilson's interval of one sigma."""
    share = ratio(part, np.where(whole >= fewest, whole, 0))
    middle, half = (part + 0.5) / (whole + 1), np.sqrt(whole * share * (1 - share) + 0.25) / (whole + 1)
    errors = np.maximum([share - middle + half, middle + half - share], 0)
    return points(x, 100 * share, 100 * errors, name, colour)


def heat(x: ArrayLike, y: ArrayLike, values: Array, unit: str, **style: Any) -> Json | None:
    """`values` is indexed [x, y], and is NaN where nothing is known."""
    if not np.isfinite(values).any():
        return None
    bar = {"title": {"text": unit, "side": "right"}, "thickness": 10, "outlinewidth": 0, **style.pop("colorbar", {})}
    trace = {"type": "heatmap", "x": x, "y": y, "z": values.T, "colorscale": "Viridis", "hoverongaps": False}
    return trace | {"colorbar": bar, "hovertemplate": f"%{{x}}, %{{y}}: %{{z:.4g}} {unit}<extra></extra>", **style}


def density(histogram: Histogram, unit: str) -> Json | None:
    """With logarithmic colours, and without the emptiest margins."""
    if not histogram.counts.any():
        return None
    in_x, in_y = (_filled(histogram.counts.sum(axis=other), 0.001) for other in (1, 0))
    counts = histogram.counts[in_x, in_y]

    def edges(along: Axis, shown: slice) -> Array:
        return along.edges[shown.start : shown.stop + 1]

    ticks = [tick for power in range(12) for tick in (10**power, 3 * 10**power) if tick <= counts.max()]
    return heat(
        edges(histogram.axes[0], in_x),
        edges(histogram.axes[1], in_y),
        np.log10(np.where(counts > 0, counts, np.nan)).round(2),
        unit,
        colorbar={"tickvals": np.log10(ticks), "ticktext": [f"{tick:,}" for tick in ticks]},
        hovertemplate="%{x:.3g}, %{y:.3g}<extra></extra>",
    )


def bars(values: Mapping[str, float], number_format: str) -> Json | None:
    if not values:
        return None
    return {
        "type": "bar",
        "orientation": "h",
        "y": [html.escape(name, quote=False) for name in values][::-1],  # Plotly reads some tags
        "x": list(values.values())[::-1],
        "text": [format(value, number_format) for value in values.values()][::-1],
        "textposition": "auto",
        "marker": {"color": COLOURS[0]},
    }
