"""A summary and its results as a page."""

import numpy as np
from plotly.offline import get_plotlyjs

from .._layout import Layout
from .._pictures.page import assemble, resource
from . import residual_sections, sections
from .figures import Json
from .residuals import MICRONS_PER_CM
from .results import plain
from .summary import Summary

_MOST_NAMES = 3
_UNDEFINED = "undefined"


def _shown(value: float, pattern: str) -> str:
    return pattern.format(value) if np.isfinite(value) else _UNDEFINED


def headlines(results: Json) -> list[tuple[str, str]]:
    """The few figures that matter most, as far as they are defined."""
    figures = []
    if "tracks" in results:
        is_one_species = results["dedx"]["sample"] == "minimum"
        figures += [
            ("tracks", results["tracks"], "{:,}"),
            ("clusters on tracks", results["clusters_on_tracks"], "{:.1%}"),
            ("dE/dx resolution" if is_one_species else "dE/dx width", results["dedx"]["resolution"], "{:.1%}"),
        ]
    if "resolution" in results:
        figures += [
            ("resolution, pads", MICRONS_PER_CM * results["resolution"]["pad"]["sigma"], "{:.0f} µm"),
            ("resolution, drift", MICRONS_PER_CM * results["resolution"]["drift"]["sigma"], "{:.0f} µm"),
            ("row efficiency", results["row_efficiency"], "{:.2%}"),
        ]
    if truth := results.get("truth"):
        kind, shown = ("primaries", "primaries") if truth["findable_primaries"] else ("secondaries", "particles")
        figures += [(f"{shown} found", truth[f"efficiency_{kind}"], "{:.2%}"), ("fakes", truth["fakes"], "{:.2%}")]
    if archive := results.get("archive"):
        figures += [(f"bits a {unit}", archive[f"bits_per_{unit}"], "{:.2f}") for unit in ("cluster", "digit")]
    return [(label, pattern.format(value)) for label, value, pattern in figures if np.isfinite(value)]


def _why_no_tracks(summary: Summary) -> str:
    counts = summary.counts
    if summary.totals["files_with_clusters"] and not summary.totals["clusters"]:
        return "There are no clusters either. With digits, check the pedestals and the detector’s threshold_adc."
    if not counts:
        return "The file has no counts of cuts that would say why."
    if not counts["seeds"]:
        return (
            "No seed was formed: no clusters line up in neighbouring rows. "
            "Look at an event with `driftline display`, and check the channel map and the geometry."
        )
    if not counts["segments"]:
        return "Seeds were formed, but none grew long enough. Check the field, the pad sizes and the diffusion."
    return "Segments were found, but their fits failed. Check the field and the fit’s settings."


def notes(summary: Summary) -> list[str]:
    totals = summary.totals
    found = []
    if totals["files"] and not totals["tracks"]:
        found.append(f"No track was found. {_why_no_tracks(summary)}")
    if untracked := summary.counts["untracked_clusters"]:
        found.append(f"Clusters in flooded rows, which were not tracked: {untracked:,}.")
    if totals["files"] and not totals["files_with_residuals"]:
        found.append("Resolution, row efficiency and two-track separation need `driftline reco --residuals`.")
    for part in ("residuals", "clusters", "truth"):
        if 0 < totals[f"files_with_{part}"] < totals["files"]:
            found.append(f"Only {totals[f'files_with_{part}']:,} of {totals['files']:,} tracks files came with {part}.")
    digests = [digest for _, digest in summary.inputs if digest]
    if copies := len(digests) - len(set(digests)):
        found.append(f"Inputs that repeat another’s content under a different name, and count again: {copies:,}.")
    return found


def _section(title: str, text: str, figures: list[Json | None], table: list[tuple[str, str]] | None = None) -> Json:
    rows = [row for row in table or [] if row[1] != _UNDEFINED]
    return {"title": title, "text": text, "figures": [one for one in figures if one], "table": rows}


def _residual_sections(summary: Summary, results: Json, layout: Layout) -> list[Json]:
    without = " and ".join(
        _shown(one["pull_width_without_outliers"], "{:.2f}") for one in results["resolution"].values()
    )
    separation = " and ".join(
        f"{distance:.2f} cm along the {way}"
        for way, distance in zip(("pads", "drift"), results["two_track_separation"].values(), strict=True)
        if np.isfinite(distance)
    )
    return [
        _section(
            "Resolution",
            "Each residual is taken against the track fitted without that cluster; the resolution is its width without "
            "the track’s share. Widths are half the distance between the 16th and 84th percentiles. They include the "
            f"{_shown(results['outlier_share'], '{:.2%}')} of clusters that the fit left out as outliers; without "
            f"those the pulls would have widths of {without}.",
            residual_sections.resolution_figures(summary, results),
        ),
        _section(
            "Rows",
            f"Not counted: {_shown(results['crossings_in_gaps'], '{:.1%}')} of the crossings lie in gaps or on a row’s "
            f"outermost pads, and {_shown(results['crossings_on_dead_pads'], '{:.2%}')} on pads listed as dead.",
            residual_sections.row_figures(summary, layout, summary.conditions["rows on a track"]),
        ),
        _section(
            "Close tracks",
            f"The share of resolved pairs falls to half at {separation}." if separation else "",
            residual_sections.separation_figures(summary),
        ),
    ]


def _truth_section(summary: Summary, truth: Json) -> Json:
    table = [
        ("findable primaries", f"{truth['findable_primaries']:,}"),
        ("primaries found", _shown(truth["efficiency_primaries"], "{:.2%}")),
        ("secondaries found", _shown(truth["efficiency_secondaries"], "{:.2%}")),
        ("clones", _shown(truth["clones"], "{:.2%}")),
        ("fakes", _shown(truth["fakes"], "{:.2%}")),
        ("pT resolution, 1 to 2 GeV/c", _shown(truth["pt_resolution"], "{:.2%}")),
        ("dE/dx resolution, pions at their minimum", _shown(truth["dedx_resolution"], "{:.1%}")),
    ]
    for (name, shown), unit in zip(sections.PARAMETER_NAMES.items(), (" cm", " cm", "", "", " c/GeV"), strict=True):
        table.append((f"resolution of {shown}", _shown(truth["resolution"][name], "{:.3g}" + unit)))
    text = "A particle is findable above 0.1 GeV/c with clusters in 45% of the rows, and found if a track covers half."
    return _section("Against the truth", text, sections.truth_figures(summary), table)


def _sections(summary: Summary, results: Json, layout: Layout | None) -> list[Json]:
    totals = summary.totals
    found = []
    if layout:
        if "resolution" in results:
            found += _residual_sections(summary, results, layout)
        found.append(_section("dE/dx", "", sections.dedx_figures(summary, results["dedx"])))
        if "truth" in results:
            found.append(_truth_section(summary, results["truth"]))
        found.append(_section("Tracks", "", sections.track_figures(summary)))
        if totals["clusters"]:
            found.append(_section("Occupancy", "", sections.occupancy_figures(summary, layout)))
        counts = [(name.replace("_", " "), f"{count:,}") for name, count in sorted(summary.counts.items())]
        found.insert(len(found) if totals["tracks"] else 0, _section("Cuts", "", sections.cut_figures(summary), counts))
    if archive := results.get("archive"):
        table = [
            ("bytes", f"{totals['archive_cluster_bytes'] + totals['archive_digit_bytes']:,}"),
            ("bits an input cluster", _shown(archive["bits_per_cluster"], "{:.2f}")),
            ("clusters stored", _shown(archive["stored_share"], "{:.1%}")),
            ("bits a digit", _shown(archive["bits_per_digit"], "{:.2f}")),
        ]
        found.append(_section("Archive", "", sections.archive_figures(archive), table))
    return [section for section in found if section["figures"] or section["table"]]


def _subtitle(summary: Summary) -> str:
    names = [name for name, _ in summary.inputs]
    parts = [", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)]
    if conditions := summary.conditions:
        parts += [
            f"{conditions['readout']} readout",
            f"{conditions['field']:g} T" if conditions["field"] else "no field",
        ]
    parts += [f"{summary.totals[name]:,} {name}" for name in ("events", "clusters") if summary.totals[name] > 1]
    return " · ".join(parts)


def report_page(summary: Summary, results: Json, layout: Layout | None) -> str:
    title = layout.detector.name if layout else "Archives"
    content = {
        "title": title,
        "subtitle": _subtitle(summary),
        "headlines": headlines(results),
        "notes": notes(summary),
        "sections": _sections(summary, results, layout),
    }
    scripts = [get_plotlyjs(), resource("_report", "report.js")]
    return assemble("_report", f"{title} · Driftline report", plain(content), scripts)
