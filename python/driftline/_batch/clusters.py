"""Starts a Dask cluster, or joins one."""

import argparse
import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from distributed import Client, LocalCluster

from .._errors import Error, UsageError
from .devices import allowed_cores, usable_gpus

_CORES_OF_LOCAL_WORKER = 8
_CONNECT_SECONDS = 20


@dataclass(frozen=True)
class Workers:
    client: Any
    expected: int
    threads: int | None  # for each reco; None leaves it to the worker
    keep_up: Callable[[], object] = lambda: None  # replaces workers that have ended

    def present(self) -> int:
        return len(self.client.nthreads())


@contextmanager
def start_workers(args: argparse.Namespace, inputs: int, scratch: Path, logs: Path) -> Iterator[Workers]:
    """`scratch` is a folder that the workers can read, and `inputs` the most that could keep them busy."""
    # Dask would log each lost worker with a traceback; the run reports what matters of that.
    logging.disable(logging.CRITICAL)
    settings: dict[str, Any] = {"distributed.worker.profile.enabled": False}
    if not args.dashboard:
        settings |= {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
    with dask.config.set(settings):
        if args.scheduler:
            with _join(args.scheduler) as client:
                yield Workers(client, max(len(client.nthreads()), 1), args.threads)
        elif args.cluster == "local":
            yield from _local_workers(args, inputs)
        else:
            on_interrupt = signal.getsignal(signal.SIGINT)
            from .job_queue import JobQueue

            # Importing dask-jobqueue makes an interrupt end the process with status 0.
            signal.signal(signal.SIGINT, on_interrupt)
            count = min(args.workers or 1, inputs)
            jobs = JobQueue(args, count, scratch, logs, _dashboard_options(args))
            with jobs.cluster, Client(jobs.cluster) as client:
                yield Workers(client, count, jobs.cores, jobs.submit_missing)


def _join(scheduler: str) -> Any:
    is_file = os.path.isfile(scheduler)
    if not is_file and ":" not in scheduler:
        raise UsageError(f"--scheduler {scheduler} is neither a file nor an address such as tls://HOST:8786")
    try:
        return Client(**{"scheduler_file" if is_file else "address": scheduler}, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
        raise Error(f"the scheduler {scheduler} cannot be reached: {error}") from None


def _dashboard_options(args: argparse.Namespace) -> dict[str, Any]:
    """Dask opens its HTTP port even without a dashboard, and by default to everyone."""
    if args.dashboard:
        import bokeh  # noqa: F401  # Without it, Dask would silently serve no dashboard.
    return {"dashboard": bool(args.dashboard), "dashboard_address": f"127.0.0.1:{args.dashboard or 0}"}


def _local_workers(args: argparse.Namespace, inputs: int) -> Iterator[Workers]:
    cores = allowed_cores()
    usual = len(usable_gpus(args.backend, args.devices)) or max(cores // (args.threads or _CORES_OF_LOCAL_WORKER), 1)
    count = min(args.workers or usual, inputs)
    dashboard = _dashboard_options(args)
    # Whoever reaches a scheduler can run code as its owner, so even on loopback it asks for a key.
    with (
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            security=True,
            silence_logs=logging.CRITICAL,
            dashboard_address=dashboard["dashboard_address"],
            scheduler_kwargs=dashboard,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield Workers(client, count, args.threads or max(cores // count, 1))
