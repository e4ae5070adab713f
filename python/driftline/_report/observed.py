"""Histograms of tracks and clusters."""

import numpy as np

from .._data import Data
from .._layout import Layout
from .._table import Array, Table
from .._tracks import momenta, state_of
from .histogram import Axis, Histogram, numbered
from .summary import Summary

LONG_TRACK = 0.75  # of the rows
MINIMUM_IONISING = (0.4, 0.6)  # GeV/c, for pions
FINE_DEDX = Axis(0.1, 1e6, 1610, "log")
_MOST_ROWS_WITH_PAD_MAP = 512


def by_row(layout: Layout, rows: Array) -> tuple[tuple[Axis, Array], ...]:
    """The columns of a histogram with one bin for each sector and row."""
    most_rows = np.diff(layout.first_row).max()
    return (numbered(layout.modules), layout.sector[rows]), (numbered(most_rows), layout.row_in_module[rows])


def add_tracks(summary: Summary, data: Data, rows_on_track: int) -> None:
    tracks = data.tracks
    pt, p = momenta(data)
    measured = np.isfinite(pt)
    dedx = tracks["dedx"]
    long = (dedx > 0) & (tracks["n_hits"] >= LONG_TRACK * rows_on_track)
    minimum = long & (p > MINIMUM_IONISING[0]) & (p < MINIMUM_IONISING[1])
    shown = measured & (dedx > 0) & (2 * tracks["n_hits"] >= rows_on_track)
    ndf = tracks.get("ndf", 2 * tracks["n_hits"].astype(np.int64) - 5)
    azimuth = (np.degrees(state_of(tracks)[1]) + 180) % 360 - 180
    summary.totals.update(tracks=tracks.size, hits=len(data["tracks/hits"]))
    summary.histograms |= {
        "hits": Histogram.of((numbered(1024), tracks["n_hits"])),
        "chi2": Histogram.of((Axis(0.01, 100, 160, "log"), tracks["chi2"] / np.maximum(ndf, 1))),
        "pt": Histogram.of((Axis(0.001, 1000, 120, "log"), pt[measured])),
        "azimuth": Histogram.of((Axis(-180, 180, 360), azimuth)),
        "dip": Histogram.of((Axis(-90, 90, 180), np.degrees(np.arctan(tracks["tan_lambda"])))),
        "dedx_by_momentum": Histogram.of(
            (Axis(0.01, 1000, 200, "log"), p[shown]), (Axis(0.1, 1e6, 560, "log"), dedx[shown])
        ),
        "dedx_long": Histogram.of((FINE_DEDX, dedx[long])),
        "dedx_minimum": Histogram.of((FINE_DEDX, dedx[minimum])),
    }


def add_clusters(summary: Summary, clusters: Table, data: Data, layout: Layout) -> None:
    attached = np.zeros(clusters.size, bool)
    attached[data["tracks/hits"]] = True
    real = clusters["on_row"] != 0 if "on_row" in clusters else slice(None)
    sector, row, pad, time, charge = (clusters[name][real] for name in ("sector", "row", "pad", "time", "q_tot"))
    rows = layout.row_numbers(sector, row, pad)
    on_track = (numbered(2), attached[real])
    summary.totals.update(files_with_clusters=1, clusters=len(rows), clusters_on_tracks=int(attached.sum()))
    summary.histograms |= {
        "clusters_by_row": Histogram.of(*by_row(layout, rows)),
        "cluster_charge": Histogram.of(on_track, (Axis(0.5, 65536.5, 100, "asinh", 10), charge)),
    }
    if len(layout.row_pads) <= _MOST_ROWS_WITH_PAD_MAP:
        summary.histograms["clusters_by_pad"] = Histogram.of(
            (numbered(len(layout.row_pads)), rows),
            (numbered(layout.row_pads.max()), np.minimum(pad, layout.row_pads[rows] - 1)),
        )
    if data.attrs["readout"] == "triggered":
        length = layout.detector.drift_length
        drift = (time - layout.detector.time_offset_bins) * layout.cm_per_bin
        summary.histograms["clusters_by_drift"] = Histogram.of(
            on_track, (Axis(-0.1 * length, 1.2 * length, 130), drift)
        )
