"""The page's sections on tracks, clusters, cuts, truth and archives."""

import numpy as np

from .._layout import Layout
from .figures import Json, axis, bars, density, figure, heat, points, shares, steps
from .observed import LONG_TRACK, MINIMUM_IONISING
from .residual_sections import pull_figure, row_map
from .results import ratio
from .summary import Summary

_PT = "p<sub>T</sub> (GeV/c)"
_TRACKS = axis("tracks", rangemode="tozero")
_DEDX = "dE/dx (ADC counts/cm)"
PARAMETER_NAMES = {"y": "y", "z": "z", "sin_phi": "sin φ", "tan_lambda": "tan λ", "q_over_pt": "q/pT"}
# The cuts that candidates pass on their way to tracks, in order.
CUTS = {
    "seeds": "seeds",
    "seeds_with_too_few_hits": "− too few hits",
    "seeds_whose_hits_went_to_others": "− hits went to others",
    "segments": "segments",
    "segments_joined": "− joined to another",
    "fits_failed": "− fit failed",
}


def track_figures(summary: Summary) -> list[Json | None]:
    histograms = summary.histograms
    frame = "In the tracking frame, at the first cluster."
    return [
        figure("Clusters on a track", "", axis("clusters"), _TRACKS, [steps(histograms["hits"], tail=0.002)]),
        figure("Quality of the fit", "", axis("χ² / ndf", "log"), _TRACKS, [steps(histograms["chi2"])]),
        figure("Transverse momentum", "", axis(_PT, "log"), _TRACKS, [steps(histograms["pt"], tail=0.001)]),
        figure("Azimuth", frame, axis("φ (°)"), _TRACKS, [steps(histograms["azimuth"])]),
        figure("Dip", frame, axis("λ (°)"), _TRACKS, [steps(histograms["dip"])]),
    ]


def dedx_figures(summary: Summary, dedx: Json) -> list[Json | None]:
    sample = f"Tracks with clusters in {LONG_TRACK:.0%} of the rows"
    if dedx["sample"] == "minimum":
        sample += ", from {} to {} GeV/c: mostly pions at their minimum.".format(*MINIMUM_IONISING)
    else:
        sample += ". The width is the resolution only if all have one βγ, as in a beam."
    name = f"median {dedx['median']:.4g}, width {dedx['resolution']:.1%}" if dedx["median"] > 0 else ""
    return [
        figure(
            "dE/dx against momentum",
            "Tracks with clusters in half of the rows.",
            axis("p (GeV/c)", "log"),
            axis(_DEDX, "log"),
            [density(summary.histograms["dedx_by_momentum"], "tracks")],
        ),
        figure(
            "dE/dx resolution",
            sample,
            axis(_DEDX),
            _TRACKS,
            [steps(summary.histograms[f"dedx_{dedx['sample']}"], name, tail=0.005)],
        ),
    ]


def occupancy_figures(summary: Summary, layout: Layout) -> list[Json | None]:
    histograms = summary.histograms
    clusters = histograms["clusters_by_row"].counts
    pads = np.zeros(clusters.shape)
    pads[layout.sector, layout.row_in_module] = layout.row_pads
    figures = [row_map("Occupancy", "In all inputs together.", ratio(clusters, pads), "clusters a pad", zmin=0)]
    if "clusters_by_pad" in histograms:
        counts = histograms["clusters_by_pad"].counts
        pad = np.arange(counts.shape[1])
        trace = heat(
            pad, np.arange(len(counts)), np.where(pad < layout.row_pads[:, None], counts, np.nan).T, "clusters"
        )
        sectors = np.arange(0, layout.modules, max(1, layout.modules // 8))
        rows = axis("rows, by sector", tickvals=layout.first_row[sectors] - 0.5, ticktext=sectors.astype(str))
        figures.append(figure("Occupancy by pad", "Dead and hot pads show here.", axis("pad"), rows, [trace]))
    for name, title, caption, x in (
        ("clusters_by_drift", "Drift distance", "The edges are the pad plane and the cathode.", axis("drift (cm)")),
        ("cluster_charge", "Charge of clusters", "", axis("q<sub>tot</sub> (ADC counts)", "log")),
    ):
        if name in histograms:
            traces = [
                steps(histograms[name][1], "on tracks", merge=1),
                steps(histograms[name][0], "others", 1, merge=1),
            ]
            figures.append(figure(title, caption, x, axis("clusters", rangemode="tozero"), traces))
    return figures


def cut_figures(summary: Summary) -> list[Json | None]:
    flow = {label: summary.counts[name] for name, label in CUTS.items() if name in summary.counts}
    trace = bars(flow | {"tracks": summary.totals["tracks"]}, ",") if any(flow.values()) else None
    return [figure("From seeds to tracks", "", axis("candidates"), axis("", "category"), [trace])]


def truth_figures(summary: Summary) -> list[Json | None]:
    histograms = summary.histograms
    figures = []
    for name, title, x in (("pt", "momentum", axis(_PT, "log")), ("eta", "pseudorapidity", axis("η"))):
        found = histograms[f"found_by_{name}"]
        traces = [
            shares(found.axes[2].centres, found.counts[kind, 1], found.counts[kind].sum(axis=0), label, 1 - kind)
            for kind, label in ((1, "primaries"), (0, "secondaries"))
        ]
        figures.append(figure(f"Efficiency against {title}", "Of findable particles.", x, axis("found (%)"), traces))
    fakes, errors = histograms["fakes_by_hits"], histograms["true_pt_error"]
    width, width_error = 100 * np.array([(peak.width, peak.width_error) for peak in errors.peaks()]).T
    return [
        *figures,
        figure(
            "Fakes against length",
            "Less than 80% of a fake’s clusters are one particle’s.",
            axis("clusters over the detector’s rows", rangemode="tozero"),
            axis("fakes (%)", rangemode="tozero"),
            [shares(fakes.axes[1].centres, fakes.counts[1], fakes.counts.sum(axis=0))],
        ),
        figure(
            "Momentum resolution",
            "Where the particles enter the rows.",
            axis(_PT, "log"),
            axis("σ(p<sub>T</sub>) / p<sub>T</sub> (%)", rangemode="tozero"),
            [points(errors.axes[0].centres, width, width_error)],
        ),
        *(
            pull_figure(f"Pull of {shown}", "Long tracks above 0.3 GeV/c.", histograms[f"true_pull_{name}"])
            for name, shown in PARAMETER_NAMES.items()
        ),
    ]


def archive_figures(archive: Json) -> list[Json | None]:
    parts = {name: bits for name, bits in archive["bits_per_stored_cluster"].items() if np.isfinite(bits)}
    trace = bars(dict(sorted(parts.items(), key=lambda part: -part[1])), ".2f")
    return [figure("Where the bits go", "", axis("bits a stored cluster"), axis("", "category"), [trace])]
