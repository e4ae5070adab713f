"""The page's sections on resolution, rows and close tracks."""

from typing import Any

import numpy as np

from .._layout import Layout
from .._tracks import EMPTY, FITTED, OUTLIER
from .figures import COLOURS, Json, axis, figure, heat, line, points, shares, steps
from .histogram import Histogram
from .residuals import MICRONS_PER_CM
from .results import FEWEST_PAIRS, WAYS, ratio
from .summary import Summary

_DIRECTIONS = {"u": "along the pads", "z": "along the drift"}
_ANGLES = {"u": "angle to the rows’ normal |φ| (°)", "z": "dip angle |λ| (°)"}
_DIVERGING = [[0, "#2166ac"], [0.5, "#f2f2f2"], [1, "#b2182b"]]
_DRIFT = "drift distance (cm)"


def pull_figure(title: str, caption: str, pulls: Histogram, outliers: Histogram | None = None) -> Json | None:
    peak, merge = pulls.peak(), 4
    x = np.linspace(-4, 4, 81)
    gauss = peak.entries * merge * np.diff(pulls.axes[0].edges)[0] * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    if not np.isfinite(peak.width):
        return None
    traces = [
        steps(pulls, f"median {peak.median:z.2f}, width {peak.width:.2f}", merge=merge),
        steps(outliers, "outliers", 1, merge) if outliers else None,
        line(x, gauss, "#444"),
    ]
    return figure(
        title,
        f"{caption} Dashed: a unit Gaussian.",
        axis("pull", range=[-6, 6]),
        axis("entries", rangemode="tozero"),
        traces,
    )


def _resolution_figure(way: str, variable: str, resolution: Json) -> Json | None:
    traces = []
    for colour, (name, curves) in enumerate(resolution["by_pad_size"].items()):
        curve = curves[f"against_{variable}"]
        sigma, error = (MICRONS_PER_CM * np.array(curve[column]) for column in ("sigma", "sigma_error"))
        traces.append(points(curve[variable], sigma, error, name, colour))
        if variable == "drift":
            x = np.linspace(curve["fitted_from"] - curve["drift"][0], curve["drift"][-1] + curve["drift"][0], 50)
            fit = np.sqrt(curve["sigma_0"] ** 2 + curve["diffusion"] ** 2 * x)
            traces.append(line(x, MICRONS_PER_CM * fit, COLOURS[colour]))
    whole = resolution["against_drift"]
    caption = "By size of pad, for all drift distances."
    if variable == "drift":
        caption = f"By size of pad, for angles below {whole['max_angle']}°."
        if np.isfinite(whole["sigma_0"] + whole["diffusion"]):
            sigma_0, diffusion = (MICRONS_PER_CM * whole[name] for name in ("sigma_0", "diffusion"))
            caption += f" Lines: σ² = σ₀² + D²·drift. All pads: σ₀ = {sigma_0:.0f} µm, D = {diffusion:.1f} µm/√cm."
    x_axis = axis(_DRIFT if variable == "drift" else _ANGLES[way], rangemode="tozero")
    y_axis = axis("resolution (µm)", rangemode="tozero")
    return figure(f"Resolution {_DIRECTIONS[way]} against {variable}", caption, x_axis, y_axis, traces)


def _residual_figure(summary: Summary, way: str) -> Json | None:
    histogram = summary.histograms[f"residual_{way}_by_drift"]
    values = [(peak.width, peak.width_error, peak.median, peak.median_error) for peak in histogram.peaks()]
    width, width_error, median, median_error = MICRONS_PER_CM * np.array(values).T
    drift = histogram.axes[0].centres
    return figure(
        f"Unbiased residuals {_DIRECTIONS[way]}",
        "Cluster minus the track fitted without it. The width includes the track’s own error.",
        axis(_DRIFT, rangemode="tozero"),
        axis("residual (µm)"),
        [points(drift, width, width_error, "width"), points(drift, median, median_error, "median", 1)],
    )


def row_map(title: str, caption: str, values: Any, unit: str, **style: Any) -> Json | None:
    """`values` is indexed [sector, row]."""
    sectors, rows = values.shape
    trace = heat(np.arange(rows), np.arange(sectors), values.T, unit, **style)
    return figure(title, caption, axis("row"), axis("sector", dtick=max(1, sectors // 6)), [trace])


def _offset_figure(summary: Summary, way: str) -> Json | None:
    entries = summary.histograms["residuals_by_row"].counts
    mean = ratio(summary.histograms[f"residual_{way}_sum_by_row"].counts, np.where(entries >= 10, entries, 0)).round(1)
    limit = np.percentile(np.abs(mean[np.isfinite(mean)]), 99) if np.isfinite(mean).any() else 0
    caption = "Steps between modules point to their alignment, and smooth patterns to distortions."
    return row_map(
        f"Mean residual {_DIRECTIONS[way]}", caption, mean, "µm", colorscale=_DIVERGING, zmin=-limit, zmax=limit
    )


def resolution_figures(summary: Summary, results: Json) -> list[Json | None]:
    resolution = {way: results["resolution"][name] for way, name in WAYS.items()}
    pulls = {way: summary.histograms[f"pull_{way}"] for way in WAYS}
    caption = "Residual over its expected error. Calibrating the errors can bring the width to 1."
    return [
        *(_resolution_figure(way, variable, resolution[way]) for variable in ("drift", "angle") for way in WAYS),
        *(_residual_figure(summary, way) for way in WAYS),
        *(pull_figure(f"Pulls {_DIRECTIONS[way]}", caption, pulls[way].summed(0), pulls[way][OUTLIER]) for way in WAYS),
        *(_offset_figure(summary, way) for way in WAYS),
    ]


def row_figures(summary: Summary, layout: Layout, rows_on_track: int) -> list[Json | None]:
    crossings = summary.histograms["crossings"].counts
    live, near = crossings[: EMPTY + 1].sum(axis=0), crossings[FITTED] + crossings[OUTLIER]
    row = layout.row_in_module
    # Where modules are stacked, rows of one number lie in different places.
    stacked = rows_on_track > live.shape[1] and layout.layer.max() < 2 * rows_on_track
    live_by_row, near_by_row, fitted_by_row = (
        np.bincount(layout.layer if stacked else row, counts[layout.sector, row])
        for counts in (live, near, crossings[FITTED])
    )
    x = np.arange(len(live_by_row))
    percent = (100 * ratio(near, np.where(live >= 5, live, 0))).round(2)
    return [
        figure(
            "Row efficiency",
            "Of tracks that cross live pads between their first and last cluster.",
            axis("row, counted through the stacked modules" if stacked else "row"),
            axis("efficiency (%)"),
            [
                shares(x, near_by_row, live_by_row, "a cluster near the track"),
                shares(x, fitted_by_row, live_by_row, "a cluster in the fit", 1),
            ],
        ),
        row_map(
            "Row efficiency by sector",
            "A cluster near the track. Blank where fewer than 5 tracks cross.",
            percent,
            "%",
            zmin=np.fmin.reduce(percent, axis=None, initial=95),
            zmax=100,
        ),
    ]


def separation_figures(summary: Summary) -> list[Json | None]:
    figures = []
    for way, other in (("u", "one time bin"), ("z", "half a pad")):
        pairs = summary.histograms[f"pairs_{way}"]
        figures.append(
            figure(
                f"Two-track separation {_DIRECTIONS[way]}",
                f"Pairs of found tracks that cross a row within {other} of each other.",
                axis("distance between the tracks (cm)", rangemode="tozero"),
                axis("each has its own cluster (%)", range=[0, 103]),
                [shares(pairs.axes[1].centres, pairs.counts[1], pairs.counts.sum(axis=0), fewest=FEWEST_PAIRS)],
            )
        )
    return figures
