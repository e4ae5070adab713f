"""What every step is given."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from .._data import Data
from .._errors import Error, InputWarning
from .._table import Table
from .chamber import Chamber
from .folder import Folder
from .hits import Hits
from .runs import Run

# Below this many tesla, tracks are taken as straight.
_WEAKEST_FIELD = 1e-3


@dataclass(frozen=True)
class StepOptions:
    kind: str = "tracks"
    reference: Table | None = None
    filled: bool = False
    fix: Sequence[int] = ()
    grid: Sequence[int] = ()
    species: Sequence[str] = ()


@dataclass
class Job:
    runs: list[Run]
    chamber: Chamber
    folder: Folder
    options: StepOptions
    summary: list[tuple[str, str]] = field(default_factory=list)

    @property
    def in_field(self) -> bool:
        return any(abs(run.bz or 0) > _WEAKEST_FIELD for run in self.runs)

    @property
    def triggered(self) -> bool:
        return all(run.triggered for run in self.runs)

    @property
    def can_reconstruct(self) -> bool:
        """Whether new tables can give new tracks."""
        return not all(run.is_tracks for run in self.runs)

    def hits_of(self, run: Run, result: Data) -> Hits:
        return Hits.of(result, self.chamber, run.name)

    def hits(self) -> Hits:
        """Of all runs, with the tables as they are now."""
        hits = Hits.joined([self.hits_of(run, run.reconstructed()) for run in self.runs])
        if not len(hits):
            self.refuse("there are no tracks")
        return hits

    def refuse(self, reason: str) -> NoReturn:
        others = f" and {len(self.runs) - 1} more" if len(self.runs) > 1 else ""
        raise Error(f"{self.runs[0].name}{others}: {reason}. No table was written")

    def need(self, count: int, fewest: int, what: str) -> None:
        if count < fewest:
            self.refuse(f"this needs at least {fewest} {what}, but there are {count}")

    def say(self, label: str, text: str) -> None:
        self.summary.append((label, text))

    def warn(self, message: str) -> None:
        warnings.warn(message, InputWarning, stacklevel=2)
