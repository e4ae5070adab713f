"""The drift from tracks whose positions a telescope or a stage gives, joined by event number."""

import numpy as np

from .._errors import Error
from .._table import Array, Table
from .edges import TIME_WALK
from .fits import group_means, robust_sigma, tukey_weights
from .hits import Hits
from .job import Job
from .names import REFERENCE_COLUMNS
from .placement import Placement
from .track_fit import TrackFit

_FEWEST_TRACKS = 20


def times_against_reference(job: Job, hits: Hits, reference: Table) -> tuple[float, float, float, float]:
    """Returns the time bins for each cm of drift, the time offset, and the error after each."""
    if not job.triggered:
        job.refuse("a reference is joined by event number, so it needs triggered readout")
    chamber, placement = job.chamber, Placement(job)
    hits, entry = _joined(job, hits.on_tracks_of(5), reference)
    columns = {name: reference[name][entry] for name in REFERENCE_COLUMNS if name in reference}
    points = placement.points(hits)
    middles = np.stack([group_means(hits.track, coordinate) for coordinate in points.T], axis=1)
    sector = chamber.sector[hits.row[np.searchsorted(hits.track, np.arange(hits.tracks))]]
    anode, sign = (chamber.origin + placement.shifts)[sector, 2], chamber.drift_sign[sector]

    z, axis = middles[:, 2], "xyz"[np.argmax(np.abs(chamber.axes[2]))]
    if set("xyz") <= set(columns):
        known = np.stack([columns[name] for name in "xyz"], axis=1) @ chamber.axes.T
        fit = TrackFit(hits, chamber, in_field=job.in_field, triggered=True)
        fit.fit(points, passes=3)
        z, distance = fit.z_near(known), (anode - known[:, 2]) * sign
    elif axis in columns and np.abs(chamber.axes[2]).max() > 1 - 1e-9:
        distance = (anode - columns[axis]) * sign
    elif "drift" in columns or "stage" in columns:
        distance = columns.get("drift", columns.get("stage"))
    else:
        raise Error(f"the reference needs the column 'event', and x,y,z or {axis} or drift or stage")
    time = (anode - z) * sign / placement.drift.bin_length + placement.drift.offset

    slope, slope_error, offset, offset_error = _line(job, distance, time)
    if distance is columns.get("stage"):
        return abs(slope), slope_error, placement.drift.offset, np.inf
    return slope, slope_error, offset, offset_error


def _joined(job: Job, hits: Hits, reference: Table) -> tuple[Hits, Array]:
    """The longest track of each event that the reference has, and its entry there."""
    for name, values in reference.items():
        if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
            raise Error(f"the reference's column '{name}' must hold a number in each row")
    if (reference["event"] < 0).any() or (reference["event"] % 1).any():
        raise Error("the reference's events must be whole numbers, from 0")
    events, entries, counts = np.unique(reference["event"].astype(np.uint64), return_index=True, return_counts=True)
    if (counts > 1).any():
        raise Error(f"the reference has event {events[counts > 1][0]} more than once")
    size = np.bincount(hits.track)
    event = hits.event[np.cumsum(size) - size].astype(np.uint64)
    by_size = np.argsort(-size, kind="stable")
    longest = by_size[np.unique(event[by_size], return_index=True)[1]]
    chosen = np.sort(longest[np.isin(event[longest], events)])
    job.need(len(chosen), _FEWEST_TRACKS, "tracks in events that the reference has")
    return hits.where(np.isin(hits.track, chosen)), entries[np.searchsorted(events, event[chosen])]


def _line(job: Job, distance: Array, time: Array) -> tuple[float, float, float, float]:
    """A straight line that ignores the tracks that are not the reference's."""
    if np.ptp(distance) == 0:
        job.refuse("the reference puts all tracks at one drift distance")
    near, far = np.argsort(distance)[[np.arange(len(time) // 2), np.arange(len(time) // 2) + (len(time) + 1) // 2]]
    apart = distance[far] > distance[near]
    slope = np.median((time[far] - time[near])[apart] / (distance[far] - distance[near])[apart])
    values = np.array([slope, np.median(time - slope * distance)])
    design = np.stack([distance, np.ones(len(time))], axis=1)
    for _ in range(8):
        residuals = time - design @ values
        sigma = robust_sigma(residuals) + 1e-3
        weight = tukey_weights(residuals / sigma)
        inverse = np.linalg.pinv((design.T * weight) @ design)
        values += inverse @ design.T @ (weight * residuals)
    # The weights overstate how fast the fit follows a shift by about a fifth, and understate the scatter.
    scores = design.T * weight * residuals * 1.2
    errors = np.sqrt(np.diag(inverse @ scores @ scores.T @ inverse))
    job.say("reference", f"{np.count_nonzero(weight):,} of {len(time):,} tracks fit it, to {sigma:.2f} bins")
    walk = TIME_WALK * np.array([2**0.5 / job.chamber.detector.drift_length, 1])
    slope_error, offset_error = np.hypot(errors, walk)
    return values[0], slope_error, values[1], offset_error
