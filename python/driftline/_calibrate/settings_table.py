"""The tables whose rows are settings of `reco`."""

from collections.abc import Mapping

import numpy as np

from .job import Job


def write_settings(job: Job, table: str, values: Mapping[str, tuple[float, float]]) -> None:
    """`values` has each setting's value and error. The table's other rows stay."""
    rows: dict[str, tuple[float, float]] = {}
    if (old := job.folder.read(table, ["setting", "value"])) is not None:
        numbers = job.folder.numbers(table, old, "value", np.nan)
        rows = {str(name).strip().lower(): (value, np.inf) for name, value in zip(old["setting"], numbers, strict=True)}
    rows |= values
    value, error = np.array(list(rows.values())).T
    job.folder.write(table, {"setting": np.array(list(rows)), "value": value, "value_error": error})
