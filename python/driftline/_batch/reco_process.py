"""Runs `reco` as a child, so that a frame that crashes or hangs costs only that process."""

import ctypes
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .._errors import Error
from .._installation import program

_SET_PARENT_DEATH_SIGNAL = 1  # PR_SET_PDEATHSIG
_POLL_SECONDS = 0.5
_MESSAGE_BYTES = 4096
# Dask sets these for the sake of its own processes.
_WORKERS_VARIABLES = ("MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS")

Counters = dict[str, Any]


@dataclass(frozen=True)
class Ending:
    status: int  # negative for a signal
    message: str  # the last line of the standard error
    timed_out: bool = False


def _follow(output: IO[bytes], scratch: Path, timeout: float, on_frame: Callable[[Counters], None]) -> bool:
    """Returns False if no frame ended for `timeout` seconds."""
    unfinished = b""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        if not select.select([output], [], [], _POLL_SECONDS)[0]:
            if not scratch.exists():
                raise Error(f"{scratch}: was removed, so the run has ended")
            continue
        if not (piece := os.read(output.fileno(), 1 << 16)):
            return True
        *lines, unfinished = (unfinished + piece).split(b"\n")
        for line in lines:
            if line.startswith(b"{"):
                on_frame(json.loads(line))
                deadline = time.monotonic() + timeout
    return False


def run_reco(
    arguments: Sequence[str], folder: str, scratch: Path, timeout: float, on_frame: Callable[[Counters], None]
) -> Ending:
    """Runs in `folder`. The child ends when this process does, and when `scratch` is removed."""
    prctl = ctypes.CDLL(None).prctl
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [program(), "reco", *arguments, "--quiet", "--counters", "/dev/stdout"],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in _WORKERS_VARIABLES},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            preexec_fn=lambda: prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL),
        ) as child,
    ):
        assert child.stdout is not None
        ended = False
        try:
            ended = _follow(child.stdout, scratch, timeout, on_frame)
        finally:
            if not ended:
                child.kill()
        status = child.wait()
        errors.seek(max(errors.seek(0, os.SEEK_END) - _MESSAGE_BYTES, 0))
        message = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
    return Ending(status, message.removeprefix("driftline: "), timed_out=not ended)
