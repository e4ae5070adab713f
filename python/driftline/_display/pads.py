"""Channel maps and tables of pads. Their faults are listed and not refused, since the page is there to find them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._columns import respelt
from .._errors import Error
from .._layout import Layout, address_text
from .._pictures.page import shown_name
from .._reading import read_table
from .._table import Array, Table
from .packing import packed

_ADDRESS = ("sector", "row", "pad")
_UNMAPPED, _DOUBLED, _SHARES_CHANNEL = 1, 2, 3
_MOST_COLUMNS = 24
_MOST_LISTED = 10_000


def _examples(texts: list[str], count: int) -> str:
    return "; ".join(texts[:3]) + "; …" * (count > 3)


def _whole_numbers(table: Table, name: str, path: str) -> Array:
    values = table[name]
    if values.dtype.kind not in "iuf" or (values % 1 != 0).any() or (np.abs(values) >= 2**32).any():
        raise Error(f"{path}: '{name}' must hold whole numbers below 4,294,967,296")
    return values.astype(np.int64)


@dataclass
class PadPlane:
    layout: Layout
    notes: list[str]
    channels: Array | None = None  # those of the channel map, rising
    channel_pads: Array = field(default_factory=lambda: np.empty(0, np.int64))  # each one's pad, or -1
    layers: dict[str, Array] = field(default_factory=dict)
    pedestals: Array | None = None

    def _pads_of(self, sector: Array, row: Array, pad: Array, path: str) -> Array:
        known = self.layout.has_pad(sector, row, pad)
        if len(strays := np.flatnonzero(~known & (pad != -1))):
            places = [address_text(sector[at], row[at], pad[at]) for at in strays[:3]]
            first = _examples(places, len(strays))
            self.notes.append(f"{shown_name(path)} names pads that the detector lacks: {len(strays):,} ({first}).")
        pads = np.full(len(known), -1)
        pads[known] = self.layout.pad_numbers(sector[known], row[known], pad[known])
        return pads

    def add_channel_map(self, path: str) -> None:
        table = read_table(path, ("channel", *_ADDRESS), ())
        channel, sector, row, pad = (_whole_numbers(table, name, path) for name in ("channel", *_ADDRESS))
        if (channel < 0).any():
            raise Error(f"{path}: has the channel {channel.min()}, but channels count from 0")
        order = np.argsort(channel, kind="stable")
        self.channels, self.channel_pads = channel[order], self._pads_of(sector, row, pad, path)[order]

    def pads_of_channels(self, channel: Array, path: str) -> Array:
        """-1 for those that are not connected, or not in the map."""
        if self.channels is None:
            raise Error(f"{path}: has channels in place of pads, so it needs --channel-map")
        place = np.searchsorted(self.channels, channel)
        listed = np.append(self.channels, -1)[place] == channel
        if len(missing := np.unique(channel[~listed])):
            first = _examples([f"{number:.0f}" for number in missing[:3]], len(missing))
            self.notes.append(f"{shown_name(path)} has channels that the map lacks: {len(missing):,} ({first}).")
        return np.where(listed, np.append(self.channel_pads, -1)[place], -1)

    def _lines_by_pad(self, table: Table, path: str) -> tuple[Array, Array]:
        """Lines and their pads. A line without a pad stands for its whole row."""
        if "channel" in table and not {"sector", "row"} <= set(table):
            return np.arange(table.size), self.pads_of_channels(_whole_numbers(table, "channel", path), path)
        if not {"sector", "row"} <= set(table):
            raise Error(f"{path}: needs the columns sector,row,pad or channel, but has {','.join(table)}")
        pad = table.get("pad", np.full(table.size, np.nan))
        whole_row = np.isnan(pad) if pad.dtype.kind == "f" else np.zeros(table.size, bool)
        table["pad"] = np.nan_to_num(pad)
        sector, row, pad = (_whole_numbers(table, name, path) for name in _ADDRESS)
        first = self._pads_of(sector, row, pad, path)
        row_length = self.layout.row_pads[self.layout.row_of_pad[first.clip(0)]]
        lengths = np.where(whole_row & (first >= 0), row_length, 1)
        lines = np.repeat(np.arange(table.size), lengths)
        return lines, first[lines] + np.arange(len(lines)) - (np.cumsum(lengths) - lengths)[lines]

    def add_table(self, path: str) -> None:
        table = Table(respelt(read_table(path).items(), (*_ADDRESS, "channel", "pedestal"), path))
        lines, pads = self._lines_by_pad(table, path)
        columns = {
            name: values
            for name, values in table.items()
            if name not in (*_ADDRESS, "channel") and values.dtype.kind in "biuf"
        }
        if len(self.layers) + len(columns) > _MOST_COLUMNS:
            raise Error(f"{path}: the tables of pads have more than {_MOST_COLUMNS} columns of numbers")
        for name, values in (columns or {"listed": np.ones(table.size)}).items():
            layer = np.full(self.layout.pads, np.nan, np.float32)
            layer[pads[pads >= 0]] = values[lines[pads >= 0]]
            self.layers[f"{name} ({shown_name(path)})"] = layer
            if name == "pedestal":
                self.pedestals = np.nan_to_num(layer)

    def _channel_content(self, channels: Array) -> dict[str, Any]:
        connected = self.channel_pads >= 0
        channel, pad = channels[connected], self.channel_pads[connected]
        uses = np.bincount(pad, minlength=self.layout.pads)
        repeated = np.isin(channel, channels[1:][np.diff(channels) == 0])
        faults = np.zeros(self.layout.pads, np.uint8)
        faults[pad[repeated]] = _SHARES_CHANNEL
        faults[uses == 0], faults[uses > 1] = _UNMAPPED, _DOUBLED
        for fault, what in (
            (_UNMAPPED, "Pads without a channel"),
            (_DOUBLED, "Pads that the map lists more than once"),
            (_SHARES_CHANNEL, "Pads whose channel the map lists more than once"),
        ):
            if len(pads := np.flatnonzero(faults == fault)):
                self.notes.append(f"{what}: {len(pads):,} ({_examples(self.layout.pad_names(pads[:3]), len(pads))}).")
        of_pad = np.zeros(self.layout.pads, np.int64)
        of_pad[pad] = channel
        rivals: dict[int, list[int]] = {}
        for at in np.flatnonzero(uses[pad] > 1)[:_MOST_LISTED]:
            rivals.setdefault(int(pad[at]), []).append(int(channel[at]))
        return {"channel": packed(of_pad, "u4"), "faults": packed(faults, "u1"), "rivals": rivals}

    def content(self) -> dict[str, Any]:
        layers = [{"name": name, "values": packed(values, "f4")} for name, values in self.layers.items()]
        return {"layers": layers, **({} if self.channels is None else self._channel_content(self.channels))}
