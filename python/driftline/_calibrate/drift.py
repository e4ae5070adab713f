"""The drift velocity and the time offset."""

from dataclasses import dataclass

import numpy as np

from .._table import Array
from .chamber import Drift
from .edges import Edge, edge_of_even_light, edge_of_stops, stops_of
from .hits import Hits
from .job import Job
from .placement import Placement
from .reference import times_against_reference
from .tracklets import Tracklets

_WORST_ERROR = 0.01  # of the velocity
_MOST_OFF = 1.5  # a velocity that differs from the start by more than this factor is a misreading of the data
_LATEST_ANODE = 0.1  # of the drift time: how far from the time offset the anode's edge may be
# Clusters this near the first or last time bin are cut short.
_CUT_BINS = 1.5


@dataclass(frozen=True)
class _Estimate:
    bins_per_cm: float
    bins_per_cm_error: float
    offset: float
    offset_error: float  # infinite if the offset is the one that it started from


def calibrate_drift(job: Job) -> None:
    start = job.folder.drift(job.chamber)
    if job.options.reference is not None:
        estimate = _Estimate(*times_against_reference(job, job.hits(), job.options.reference))
    else:
        estimate = _from_edges(job, job.hits(), start)
    velocity = 1 / (estimate.bins_per_cm * start.time_bin)
    share = estimate.bins_per_cm_error / abs(estimate.bins_per_cm)
    if not share < _WORST_ERROR:
        job.refuse(f"the velocity would be uncertain by {share:.1%}, and the limit is {_WORST_ERROR:.0%}")
    if not 1 / _MOST_OFF < velocity / start.velocity < _MOST_OFF:
        job.refuse(
            f"the velocity would be {velocity:.4g} cm/us, too far from {start.velocity:g} to be believed; check the "
            "units, or start nearer in the detector file"
        )
    columns = {
        "drift_velocity": round(velocity, 5),
        "time_offset_bins": round(estimate.offset, 3),
        "drift_velocity_error": velocity * share,
        "time_offset_bins_error": estimate.offset_error,
    }
    job.folder.write("drift", {name: np.array([value]) for name, value in columns.items()})
    change = velocity / job.chamber.detector.drift_velocity - 1
    job.say("velocity", f"{velocity:.4f} +- {velocity * share:.4f} cm/us, {change:+.2%} from the detector file")
    known = f"+- {estimate.offset_error:.2f} bins" if np.isfinite(estimate.offset_error) else "bins, as before"
    job.say("offset", f"{estimate.offset:.2f} {known}")


def _from_edges(job: Job, hits: Hits, start: Drift) -> _Estimate:
    if not job.triggered:
        job.refuse("with continuous readout, a track's drift is unknown; take a triggered run")
    chamber = job.chamber
    length = chamber.detector.drift_length
    tracklets = Tracklets(hits, chamber, job.in_field)
    stops = stops_of(tracklets, chamber, job.folder.dead_pads(chamber))
    # A module that sits further from the cathode sees it later.
    delays = Placement(job).shifts[:, 2] * chamber.drift_sign / start.bin_length
    anode = edge_of_stops(tracklets, stops, -1, np.zeros(chamber.modules))
    cathode = edge_of_stops(tracklets, stops, +1, delays)
    if cathode is None:
        anode, cathode = _edges_without_stops(job, tracklets, anode, start)
    if _window_cuts(job, cathode.time):
        job.refuse(f"tracks end at bin {cathode.time:.0f}, where the readout ends, so the cathode is not in the data")
    job.say("cathode", cathode.describe())

    if anode is None or anode.time < _CUT_BINS or abs(anode.time - start.offset) > _LATEST_ANODE * cathode.time + 10:
        job.warn(f"the anode is not seen, so the velocity holds only if time_offset_bins = {start.offset:g} is right")
        return _Estimate((cathode.time - start.offset) / length, cathode.error / length, start.offset, np.inf)
    job.say("anode", anode.describe())
    error = float(np.hypot(anode.error, cathode.error))
    return _Estimate((cathode.time - anode.time) / length, error / length, anode.time, anode.error)


def _edges_without_stops(job: Job, tracklets: Tracklets, anode: Edge | None, start: Drift) -> tuple[Edge | None, Edge]:
    """A parallel beam shows the electrodes only if it reaches them. Nothing in the data proves that it does, but an
    early edge just at the time offset is good evidence."""
    anode = anode or edge_of_even_light(tracklets, -1)
    cathode = edge_of_even_light(tracklets, +1)
    if cathode is None:
        job.refuse(
            f"too few of the {tracklets.hits.tracks:,} tracks reach the cathode to show where it is; take more cosmic "
            "rays, or give the tracks' positions with --reference"
        )
    if not job.options.filled:
        if anode is None or abs(anode.time - start.offset) > 0.3 + 2 * anode.error:
            job.refuse(
                f"no tracks are seen to end on the cathode, so their last time, {cathode.time:.1f} bins, may be the "
                "beam's edge; say --filled if they reach both electrodes, or give their positions with --reference"
            )
        job.warn("no tracks are seen to end on the cathode, so the velocity holds only if they fill the whole drift")
    return anode, cathode


def _window_cuts(job: Job, time: float) -> bool:
    """Whether the readout stops at this time. Pulses from a real edge die away before it does."""
    for run in job.runs:
        if run.has_digits:
            times: Array = run.charges(job.chamber).time
            last = times.max(initial=0)
            if time > last - 2 * _CUT_BINS and np.sum(times == last) > 0.2 * np.sum(times == int(time) - 5):
                return True
        elif "n_time_bins" in run.data.attrs and time > run.data.attrs["n_time_bins"] - 1 - _CUT_BINS / 3:
            return True
    return False
