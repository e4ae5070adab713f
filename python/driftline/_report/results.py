"""The figures that follow from a summary. docs/pictures.md lists them. NaN stands for what is undefined."""

from typing import Any

import numpy as np

from .._table import STATE, Array
from .._tracks import DEAD, EMPTY, FITTED, OUTLIER, OUTSIDE
from .histogram import Histogram, Peak
from .residuals import SMALL_ANGLE
from .summary import Summary

WAYS = {"u": "pad", "z": "drift"}
FEWEST_PAIRS = 20
_BITS_PREFIX = "archive_bits_"


def ratio(part: Any, whole: Any) -> Any:
    return np.where(np.asarray(whole) > 0, part / np.maximum(whole, 1e-300), np.nan)[()]


def plain(value: Any) -> Any:
    """For JSON: lists, six digits, and None for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if np.isfinite(value) else None
    return value


def diffusion_fit(drift: Array, peaks: list[Peak]) -> dict[str, float]:
    """Fits width² = sigma_0² + diffusion² × drift, and gives NaN for a term that comes out negative."""
    width, error = np.array([(peak.width, peak.width_error) for peak in peaks]).T
    used = width > 0
    # At short drift a cloud narrower than a pad makes the width rise again, which the formula does not describe.
    for first in np.flatnonzero(used)[:-3]:
        lowest = first + np.nanargmin((width + error)[first:])
        if width[first] - width[lowest] < 3 * np.hypot(error[first], error[lowest]):
            break
        used[first] = False
    terms = np.full(2, np.nan)
    if used.sum() >= 3:
        terms = np.polyfit(drift[used], width[used] ** 2, 1, w=1 / (width * error)[used])
    diffusion, sigma_0 = np.sqrt(np.where(terms >= 0, terms, np.nan))
    return {"sigma_0": sigma_0, "diffusion": diffusion, "fitted_from": drift[np.argmax(used)]}


def _curve(name: str, histogram: Histogram) -> dict[str, Any]:
    peaks = histogram.peaks()
    return {
        name: histogram.axes[0].centres,
        "sigma": [peak.width for peak in peaks],
        "sigma_error": [peak.width_error for peak in peaks],
        "entries": [peak.entries for peak in peaks],
    }


def _resolution(summary: Summary, way: str, size_names: list[str]) -> dict[str, Any]:
    by_drift, by_angle = (summary.histograms[f"resolution_{way}_by_{what}"] for what in ("drift", "angle"))
    pulls = summary.histograms[f"pull_{way}"]
    # Angle and drift go together in collisions, so steep tracks would hide the diffusion.
    small_angles = by_drift[1].cells.sum() > 0.1 * by_drift.cells.sum()
    by_drift = by_drift[1] if small_angles else by_drift.summed(0)

    def against_drift(histogram: Histogram) -> dict[str, Any]:
        fit = diffusion_fit(histogram.axes[0].centres, histogram.peaks())
        return _curve("drift", histogram) | fit | {"max_angle": SMALL_ANGLE if small_angles else 90}

    return {
        "sigma": by_angle.peak().width,
        "residual_width": summary.histograms[f"residual_{way}_by_drift"].peak().width,
        "pull_width": pulls.peak().width,
        "pull_width_without_outliers": pulls[FITTED].peak().width,
        "against_drift": against_drift(by_drift.summed(0)),
        "against_angle": _curve("angle", by_angle.summed(0)),
        "by_pad_size": {
            name: {"against_drift": against_drift(by_drift[n]), "against_angle": _curve("angle", by_angle[n])}
            for n, name in enumerate(size_names)
        },
    }


def _separation(pairs: Histogram) -> float:
    """Where the share of resolved pairs last rises through half of its value far apart."""
    resolved, every = pairs.counts[1], pairs.counts.sum(axis=0)
    far = slice(3 * len(every) // 4, None)
    enough = every >= FEWEST_PAIRS
    half = ratio(resolved[far].sum(), every[far].sum()) / 2
    share, distance = ratio(resolved, every)[enough], pairs.axes[1].centres[enough]
    below = np.flatnonzero(share < half)
    if every[far].sum() < FEWEST_PAIRS or len(below) == 0 or below[-1] + 1 == len(share):
        return np.nan
    rise = slice(below[-1], below[-1] + 2)
    return float(np.interp(half, share[rise], distance[rise]))


def _main_peak(histogram: Histogram) -> Peak:
    """Without other species, which lie more than a factor of 1.5 from the median."""
    axis, median = histogram.axes[0], histogram.peak().median
    near = np.abs(np.log(axis.centres / median)) < np.log(1.5)
    return Peak.of(axis, np.pad(histogram.counts * near, 1))


def dedx_sample(summary: Summary) -> str:
    """Pions at their minimum where those are common, as in collisions; else all long tracks, as of a beam."""
    minimum, long = (summary.histograms[name].peak() for name in ("dedx_minimum", "dedx_long"))
    return "minimum" if np.isfinite(minimum.width) and minimum.entries > 0.05 * long.entries else "long"


def _from_residuals(summary: Summary, size_names: list[str]) -> dict[str, Any]:
    totals, crossings = summary.totals, summary.histograms["crossings"].counts
    kinds = crossings.sum(axis=(1, 2))
    live = kinds[: EMPTY + 1].sum()
    return {
        "outlier_share": ratio(totals["outliers"], totals["outliers"] + totals["fitted_hits"]),
        "row_efficiency": ratio(kinds[FITTED] + kinds[OUTLIER], live),
        "row_efficiency_fitted": ratio(kinds[FITTED], live),
        "crossings_on_dead_pads": ratio(kinds[DEAD], kinds.sum()),
        "crossings_in_gaps": ratio(kinds[OUTSIDE], kinds.sum()),
        "two_track_separation": {name: _separation(summary.histograms[f"pairs_{way}"]) for way, name in WAYS.items()},
        "resolution": {name: _resolution(summary, way, size_names) for way, name in WAYS.items()},
    }


def _from_truth(summary: Summary) -> dict[str, Any]:
    histograms = summary.histograms
    secondaries, primaries = histograms["found_by_pt"].summed(2).counts
    pure, fakes = histograms["fakes_by_hits"].summed(1).counts
    pions = histograms["true_pion_dedx"].peak()
    return {
        "findable_primaries": primaries.sum(),
        "efficiency_primaries": ratio(primaries[1], primaries.sum()),
        "efficiency_secondaries": ratio(secondaries[1], secondaries.sum()),
        "clones": ratio(summary.totals["clones"], summary.totals["stiff_primaries_found"]),
        "fakes": ratio(fakes, pure + fakes),
        "pt_resolution": histograms["true_pt_error_1_to_2"].peak().width,
        "dedx_resolution": pions.width / pions.median,
        "resolution": {name: histograms[f"true_error_{name}"].peak().width for name in STATE},
        "pulls": {name: histograms[f"true_pull_{name}"].peak().width for name in STATE},
    }


def _from_archives(summary: Summary) -> dict[str, Any]:
    totals = summary.totals
    parts = {name.removeprefix(_BITS_PREFIX): bits for name, bits in totals.items() if name.startswith(_BITS_PREFIX)}
    return {
        "bits_per_cluster": ratio(8 * totals["archive_cluster_bytes"], totals["archive_input_clusters"]),
        "stored_share": ratio(totals["archive_stored_clusters"], totals["archive_input_clusters"]),
        "bits_per_stored_cluster": {
            name: ratio(parts[name], totals["archive_stored_clusters"]) for name in sorted(parts)
        },
        "bits_per_digit": ratio(8 * totals["archive_digit_bytes"], totals["archive_digits"]),
    }


def results_of(summary: Summary, size_names: list[str]) -> dict[str, Any]:
    totals = summary.totals
    results: dict[str, Any] = {}
    if totals["files"]:
        dedx = _main_peak(summary.histograms[f"dedx_{dedx_sample(summary)}"])
        results |= {
            "tracks": totals["tracks"],
            "hits_per_track": ratio(totals["hits"], totals["tracks"]),
            "clusters_on_tracks": ratio(totals["clusters_on_tracks"], totals["clusters"]),
            "median_chi2_per_ndf": summary.histograms["chi2"].peak().median,
            "dedx": {"sample": dedx_sample(summary), "median": dedx.median, "resolution": dedx.width / dedx.median},
        }
    if totals["files_with_residuals"]:
        results |= _from_residuals(summary, size_names)
    if totals["files_with_truth"]:
        results["truth"] = _from_truth(summary)
    if totals["archives"]:
        results["archive"] = _from_archives(summary)
    return results
