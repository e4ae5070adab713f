"""Gains and time offsets from a pulser, which gives all pads the same pulse once in each event."""

from dataclasses import dataclass

import numpy as np

from .._table import Array
from .fits import group_means, renumbered, robust_sigma
from .job import Job
from .runs import Run

FEWEST_SIGNALS = 5
_WEAKEST_PEAK = 8  # times the noise


@dataclass(frozen=True)
class PadMeasurement:
    """One entry a pad. Gains are logarithms."""

    values: Array
    errors: Array
    errors_alone: Array  # from the pad's own signals, without what is assumed of the spread among pads
    signals: Array

    @property
    def known(self) -> Array:
        return self.signals >= FEWEST_SIGNALS


def pulser_charges(job: Job) -> PadMeasurement:
    event, pad, charge, _, peak = _all_pulses(job)
    if np.mean(peak == peak.max()) > 0.2 and peak.max() >= 255:
        job.refuse("the pulses saturate the ADC")
    return _pad_effects(job, event, pad, np.log(charge))


def pulser_times(job: Job) -> PadMeasurement:
    event, pad, _, time, _ = _all_pulses(job)
    return _pad_effects(job, event, pad, time)


def _all_pulses(job: Job) -> list[Array]:
    runs = [_pulses(job, run) for run in job.runs]
    events = 0
    for event, *_ in runs:
        event += events
        events = event.max(initial=events) + 1
    pulses = [np.concatenate(column) for column in zip(*runs, strict=True)]
    event, pad = pulses[:2]
    job.need(len(np.unique(event)), FEWEST_SIGNALS, "events with pulses")
    # Tracks would pass for a poor pulser: they fire the same pads now and then, but not together and not at one time.
    spread = robust_sigma(pulses[3] - group_means(pad, pulses[3])[pad])
    if len(pad) < 0.2 * len(np.unique(event)) * len(np.unique(pad)) and spread > 2:
        job.refuse("this is no pulser run, since few pads fire together")
    return pulses


def _pulses(job: Job, run: Run) -> list[Array]:
    """The event, pad, charge, mean time and highest raw sample of the highest pulse of each pad in each event."""
    chamber = job.chamber
    digits = run.charges(chamber)
    digits = digits.where(~job.folder.dead_pads(chamber)[digits.pad])
    waveform = renumbered(digits.event * digits.pads + digits.pad)
    peak = np.lexsort((-digits.adc, waveform))[np.flatnonzero(np.diff(waveform, prepend=-1))]
    electronics = chamber.detector.electronics
    reach = max(3 * electronics["peaking_time"] / chamber.detector.time_bin, 3)
    adc = digits.adc * (np.abs(digits.time - digits.time[peak][waveform]) <= reach)
    charge = np.bincount(waveform, adc)
    time = np.bincount(waveform, adc * digits.time) / charge
    pad = digits.pad[peak]
    raw = np.round(digits.adc[peak] + job.folder.pad_values("pedestals", "pedestal", 0.0, chamber)[pad])
    real = digits.adc[peak] >= _WEAKEST_PEAK * electronics["noise_adc"]
    return [column[real] for column in (digits.event[peak], pad, charge, time, raw)]


def _pad_effects(job: Job, event: Array, pad: Array, values: Array) -> PadMeasurement:
    """Each value is the sum of its pad's effect and its event's, which takes up the pulser's own jitter."""
    pads = job.chamber.pads
    effects = group_means(pad, values, pads)
    for _ in range(5):
        residuals = values - effects[pad]
        residuals -= group_means(event, residuals)[event]
        limit = 5 * robust_sigma(residuals) + 1e-3
        effects += group_means(pad, np.clip(residuals, -limit, limit), pads)
    signals = np.bincount(pad, minlength=pads)
    squares = np.minimum(residuals**2, limit**2)
    # A few pulses say little about their own scatter, so it is blended with that of all pads.
    variances = (np.bincount(pad, squares, pads) + 10 * squares.mean()) / (signals + 9)
    errors = np.sqrt(variances / np.maximum(signals, 1))
    return PadMeasurement(effects, errors, errors, signals)
