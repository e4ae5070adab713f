"""Each pad's gain and time offset."""

from dataclasses import dataclass

import numpy as np

from .._table import Array
from .job import Job
from .pulser import pulser_charges, pulser_times
from .shared_charge import cluster_gains, track_time_offsets


@dataclass(frozen=True)
class _Quantity:
    table: str
    column: str
    neutral: float
    worst_error: float  # of the typical pad


_GAIN = _Quantity("gains", "gain", 1.0, 0.15)
_TIME_OFFSET = _Quantity("time_offsets", "time_offset", 0.0, 0.3)


def calibrate_gains(job: Job) -> None:
    before = _current(job, _GAIN)
    measured = pulser_charges(job) if job.options.kind == "pulser" else cluster_gains(job, before)
    _check(job, _GAIN, measured.errors_alone[measured.known])
    logarithms = measured.values - np.median(measured.values[measured.known])
    gains = np.where(measured.known, np.exp(logarithms), before)
    _write(job, _GAIN, gains, gains * measured.errors, measured.signals, measured.known)


def calibrate_time_offsets(job: Job) -> None:
    before = _current(job, _TIME_OFFSET)
    measured = pulser_times(job) if job.options.kind == "pulser" else track_time_offsets(job, before)
    _check(job, _TIME_OFFSET, measured.errors_alone[measured.known])
    offsets = np.where(measured.known, measured.values - measured.values[measured.known].mean(), before)
    _write(job, _TIME_OFFSET, offsets, measured.errors, measured.signals, measured.known)


def _current(job: Job, quantity: _Quantity) -> Array:
    values = job.folder.pad_values(quantity.table, quantity.column, quantity.neutral, job.chamber)
    return np.where(job.folder.dead_pads(job.chamber), quantity.neutral, values)


def _check(job: Job, quantity: _Quantity, errors: Array) -> None:
    job.need(len(errors), 10, "pads with several signals")
    if (typical := np.median(errors)) > quantity.worst_error:
        job.refuse(
            f"a typical pad's {quantity.column} would be uncertain by {typical:.2f}, and the limit is "
            f"{quantity.worst_error}; it takes {(typical / quantity.worst_error) ** 2:.1f} times the data"
        )


def _write(job: Job, quantity: _Quantity, values: Array, errors: Array, signals: Array, known: Array) -> None:
    chamber, column = job.chamber, quantity.column
    columns = {column: values, f"{column}_error": np.where(known, errors, np.inf), "signals": signals}
    job.folder.write(quantity.table, chamber.addresses(np.arange(chamber.pads)) | columns)
    job.say("pads", f"{known.sum():,} of {chamber.pads:,} measured")
    job.say(column, f"spread {values[known].std():.3f}, typical error {np.median(errors[known]):.3f}")
    if missed := np.count_nonzero(~known & ~job.folder.dead_pads(chamber)):
        job.warn(f"{missed:,} live pads had too few signals, and keep their {column}")
