"""Gives each running `reco` its own GPU, among those that the process is allowed to see."""

import functools
import os
import re
import socket
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .._installation import program
from .files import checksum_of_text

GPU_BACKENDS = ("cuda", "hip")
_ASSIGNMENTS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_RETRY_SECONDS = 0.2


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0))


def has_assigned_gpu() -> bool:
    """Slurm and HTCondor name a job's GPUs in these variables."""
    return any(os.environ.get(name) for name in _ASSIGNMENTS)


@functools.cache
def _gpus(backend: str) -> list[tuple[str, int]]:
    if backend not in ("auto", *GPU_BACKENDS):
        return []
    listing = subprocess.run([program(), "devices"], capture_output=True, text=True, check=False).stdout
    for name in GPU_BACKENDS if backend == "auto" else [backend]:
        if numbers := re.findall(rf"^{name} (\d+) .* GiB$", listing, re.MULTILINE):
            return [(name, int(number)) for number in numbers]
    return []


def usable_gpus(backend: str, devices: Collection[int]) -> list[tuple[str, int]]:
    """Each with its back end and number. `devices` narrows them, unless it is empty."""
    return [(name, number) for name, number in _gpus(backend) if not devices or number in devices]


@contextmanager
def device_options(backend: str, devices: Collection[int]) -> Iterator[list[str]]:
    """The options that put `reco` on one GPU. Where there are several, it waits for one that no other worker has."""
    gpus = usable_gpus(backend, devices)
    if len(gpus) < 2:
        chosen = [number for _, number in gpus] or devices
        yield ["--backend", backend, *(["--devices", ",".join(map(str, chosen))] if chosen else [])]
        return
    visible = checksum_of_text(repr([os.environ.get(name) for name in _ASSIGNMENTS]))
    # The name of an abstract socket is a lock for the whole machine, which needs no file and dies with its holder.
    with socket.socket(socket.AF_UNIX) as lock:
        while True:
            for name, number in gpus:
                try:
                    lock.bind(f"\0driftline-{os.getuid()}-{visible}-{name}-{number}")
                except OSError:
                    continue
                yield ["--backend", name, "--devices", str(number)]
                return
            time.sleep(_RETRY_SECONDS)
