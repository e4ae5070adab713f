#!/usr/bin/env python3
"""Time `driftline reco` on a stream of copies of one frame, and compare it with what bounds it.

The bounds are the rate of a single frame without files, of reading from the page cache, and of writing and flushing
the outputs. Options that are not listed here go to `driftline reco` for the stream.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from options import MEBIBYTE, backend_options, new_parser, run_in_scratch

BYTES_PER_CLUSTER = 15  # in a frame file
FILE_THREADS = min(8, len(os.sched_getaffinity(0)))

Line = dict[str, Any]


def seconds_each(task: Callable[[int], None], threads: int, rounds: int = 2) -> float:
    """The time for one call when `threads` run at once."""
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(task, range(threads * rounds)))
        return (time.perf_counter() - start) / (threads * rounds)


def seconds_to_read(frame: str, size: int, threads: int) -> float:
    buffers = [bytearray(b"1") * size for _ in range(threads)]

    def read(turn: int) -> None:
        with open(frame, "rb") as file:
            file.readinto(buffers[turn % threads])

    return min(seconds_each(read, threads) for _ in range(2))


def seconds_to_write(folder: Path, size: int) -> float:
    piece = os.urandom(min(size, 16 * MEBIBYTE))

    def write(turn: int) -> None:
        with open(folder / f"trial{turn}", "wb") as file:
            for done in range(0, size, len(piece)):
                file.write(piece[: size - done])
            file.flush()
            os.fsync(file.fileno())

    seconds = seconds_each(write, FILE_THREADS, rounds=1)
    for trial in folder.glob("trial*"):
        trial.unlink()
    return seconds


def off_device(line: Line) -> float:
    return float(line["elapsed"] - line["seconds"]["write"])


def onto_device(line: Line) -> float:
    return off_device(line) - float(line["seconds"]["device"])


def warm_seconds(lines: list[Line], end: float) -> float | None:
    """For one frame, from when the first queue begins its second frame until `end`, without each queue's first."""
    warmed: set[int] = set()
    later = []
    for line in sorted(lines, key=onto_device):
        if line["queue"] in warmed:
            later.append(line)
        warmed.add(line["queue"])
    return (end - onto_device(later[0])) / len(later) if later else None


def report(rates: dict[str, float | None], lines: list[Line], goal_seconds: float) -> None:
    clusters = lines[0]["clusters"]
    print(f"\n{'':32}{'ms a frame':>12}{'M clusters/s':>14}")
    for name, seconds in rates.items():
        print(f"{name:32}" + (f"{1000 * seconds:12.1f}{clusters / seconds / 1e6:14.1f}" if seconds else f"{'-':>12}"))
    for name in ("steady", "sustained"):
        if seconds := rates[f"stream, {name}"]:
            print(f"The {name} rate is {100 * goal_seconds / seconds:.0f}% of a single frame's or of reading's.")
    print(f"\n{'latency, ms':32}{'median':>12}{'worst':>14}")
    for step in ("read", "wait", "device", "write", "total"):
        times = [1000 * line["seconds"][step] for line in lines]
        print(f"{step:32}{statistics.median(times):12.1f}{max(times):14.1f}")
    halfway, last = lines[len(lines) // 2], lines[-1]
    devices = {line["queue"]: line["peak_device_bytes"] for line in lines}
    print(
        f"\npeak memory: {last['peak_host_bytes'] / MEBIBYTE:,.0f} MiB in the process "
        f"({halfway['peak_host_bytes'] / MEBIBYTE:,.0f} MiB halfway), "
        f"{sum(devices.values()) / MEBIBYTE:,.0f} MiB in the arenas of {len(devices)} queue(s)"
    )


def benchmark(args: argparse.Namespace, stream_options: list[str], frame: str, folder: Path) -> None:
    reco = [args.program, "reco", "--quiet", *backend_options(args)]

    alone = folder / "alone"
    reco_alone = [*reco, frame, "--archive", f"{alone}/", *([] if args.no_tracks else ["-o", f"{alone}/"])]
    stats = json.loads(subprocess.check_output([*reco_alone, "--repeat", args.repeat, "--stats", "/dev/stdout"]))
    read_bytes = min(BYTES_PER_CLUSTER * stats["clusters"], os.path.getsize(frame))
    written_bytes = sum(file.stat().st_size for file in alone.iterdir())
    print(f"back end    {stats['backend']} ({stats['device']})")
    print(f"stream      {args.frames} frames of {stats['clusters']:,} clusters")
    print(f"a frame     reads {read_bytes / MEBIBYTE:,.0f} MiB and writes {written_bytes / MEBIBYTE:,.0f} MiB")

    single = stats["seconds"]["total"]
    reading = seconds_to_read(frame, read_bytes, FILE_THREADS)
    rates: dict[str, float | None] = {
        "single frame, without files": single,
        "reading, 1 thread": seconds_to_read(frame, read_bytes, 1),
        f"reading, {FILE_THREADS} at once": reading,
        f"writing, {FILE_THREADS} at once": seconds_to_write(folder, written_bytes),
    }

    inputs, counters = folder / "inputs.txt", folder / "counters.jsonl"
    inputs.write_text(f"{frame}\n" * args.frames)
    outputs = ["--archive", str(folder / ("all.dlz" if args.one_archive else "{number}.dlz"))]
    outputs += [] if args.no_tracks else ["-o", str(folder / "{number}.h5")]
    start = time.perf_counter()
    subprocess.run([*reco, "--list", inputs, *outputs, "--counters", counters, *stream_options], check=True)
    whole = time.perf_counter() - start
    lines = [json.loads(line) for line in counters.read_text().splitlines()]
    rates["stream, steady"] = warm_seconds(lines, max(map(off_device, lines)))
    rates["stream, sustained"] = warm_seconds(lines, max(line["elapsed"] for line in lines))
    rates["stream, the whole command"] = whole / args.frames
    report(rates, lines, max(single, reading))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--frames", type=int, default=20, metavar="N", help="in the stream; default: 20")
    parser.add_argument("--repeat", metavar="N", default="5", help="of the single frame; default: 5")
    parser.add_argument("--one-archive", action="store_true", help="in place of one for each frame")
    parser.add_argument("--no-tracks", action="store_true", help="write archives alone")
    args, stream_options = parser.parse_known_args()
    if args.frames < 2:
        parser.error("a stream needs --frames 2 or more")
    run_in_scratch(args, functools.partial(benchmark, args, stream_options))


if __name__ == "__main__":
    main()
