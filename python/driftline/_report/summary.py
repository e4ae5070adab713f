"""What a report knows of its inputs. Everything in it adds up, so that summaries merge without loss."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from .._errors import Error, require_version
from .histogram import Histogram

FORMAT, VERSION = "driftline-report", 1


@dataclass
class Summary:
    detector: str = ""  # its TOML text, before calibration; empty with archives alone
    conditions: dict[str, Any] = field(default_factory=dict)  # what summaries must share to be merged
    inputs: list[tuple[str, str]] = field(default_factory=list)  # name, and a digest unless it holds nothing
    totals: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)  # of reco's cuts
    histograms: dict[str, Histogram] = field(default_factory=dict)

    def _require_alike(self, other: Self) -> None:
        # Releases differ in the settings that they have.
        for name, theirs in other.conditions.items():
            if (mine := self.conditions.get(name, theirs)) != theirs:
                raise Error(f"does not belong with the inputs before it: its {name} is {theirs}, and theirs {mine}")
        for name, histogram in other.histograms.items():
            if self.histograms.get(name, histogram).axes != histogram.axes:
                raise Error(f"does not belong with the inputs before it: its histogram {name} has other bins")
        for name, digest in set(other.inputs).intersection(self.inputs):
            if digest:
                raise Error(f"{name} would be counted twice")

    def add(self, other: Self) -> None:
        self._require_alike(other)
        # Texts may differ in what the conditions leave free. The least is the same in any order of merging.
        self.detector = min(filter(None, (self.detector, other.detector)), default="")
        self.conditions = other.conditions | self.conditions
        self.inputs = sorted(self.inputs + other.inputs)
        self.totals.update(other.totals)
        self.counts.update(other.counts)
        for name, histogram in other.histograms.items():
            self.histograms[name] = self.histograms[name] + histogram if name in self.histograms else histogram

    def to_text(self, results: dict[str, Any]) -> str:
        """What people read is indented; each histogram is one line."""
        head = {
            "format": FORMAT,
            "version": VERSION,
            "results": results,
            "totals": dict(sorted(self.totals.items())),
            "counts": dict(sorted(self.counts.items())),
            "inputs": [{"name": name, "digest": digest} for name, digest in self.inputs],
            "conditions": dict(sorted(self.conditions.items())),
            "detector": self.detector,
        }
        lines = [
            f"  {json.dumps(name)}: {json.dumps(histogram.to_json(), separators=(',', ':'))}"
            for name, histogram in sorted(self.histograms.items())
        ]
        start = json.dumps(head, indent=1, allow_nan=False).removesuffix("\n}")
        return start + ',\n "histograms": {\n' + ",\n".join(lines) + "\n }\n}\n"

    @classmethod
    def from_bytes(cls, text: bytes) -> Self:
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Error(f"is not valid JSON: {error}") from error
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise Error("is not a summary that `driftline report --json` wrote")
        require_version(stored.get("version"), VERSION)
        totals, counts = dict(stored["totals"]), dict(stored["counts"])
        if not all(type(number) is int and number >= 0 for number in [*totals.values(), *counts.values()]):
            raise ValueError("totals and counts must be whole numbers")
        return cls(
            str(stored["detector"]),
            dict(stored["conditions"]),
            [(str(one["name"]), str(one["digest"])) for one in stored["inputs"]],
            Counter(totals),
            Counter(counts),
            {name: Histogram.from_json(one) for name, one in dict(stored["histograms"]).items()},
        )
