"""Hands groups of work to Dask, and takes their results as they come."""

import math
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from distributed import KilledWorker

from .._errors import Error
from .clusters import Workers
from .progress import Progress

_LARGEST_GROUP = 64  # enough that starting a GPU takes a small share of a task
_GROUPS_PER_WORKER = 4  # so that the workers end together
_TICK_SECONDS = 1
_PATIENCE_SECONDS = 120

Item = TypeVar("Item")
Result = TypeVar("Result")


def usual_group_size(items: int, workers: int) -> int:
    return min(math.ceil(items / (_GROUPS_PER_WORKER * workers)), _LARGEST_GROUP)


def dispatch(
    workers: Workers,
    work: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    group_size: int | None,
    progress: Progress,
) -> Iterator[tuple[Sequence[Item], Result | None]]:
    """Dask repeats a group whose worker dies. An item with which worker after worker dies has the result None."""
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    pending: dict[Any, Sequence[Item]] = {}

    def submit(some: Sequence[Item], size: int) -> None:
        groups = [tuple(some[first : first + size]) for first in range(0, len(some), size)]
        for future, group in zip(workers.client.map(work, groups, pure=False), groups, strict=True):
            pending[future] = group
            future.add_done_callback(finished.put)

    submit(items, group_size or usual_group_size(len(items), workers.expected))
    watch = _Watch(workers, progress)
    while pending:
        watch.look()
        try:
            future = finished.get(timeout=_TICK_SECONDS)
        except queue.Empty:
            continue
        group = pending.pop(future)
        try:
            result = future.result()
        except KilledWorker:
            if len(group) > 1:
                submit(group, 1)
                continue
            result = None
        except Error:
            raise
        except (CancelledError, Exception) as error:
            raise Error(f"the cluster failed: {error}") from error
        future.release()
        progress.ended += len(group)
        yield group, result


class _Watch:
    def __init__(self, workers: Workers, progress: Progress) -> None:
        self._workers, self._progress = workers, progress
        self._looked = -math.inf
        self._last_seen = time.monotonic()

    def look(self) -> None:
        now = time.monotonic()
        if now - self._looked < _TICK_SECONDS:
            return
        self._looked = now
        try:
            self._progress.workers = self._workers.present()
        except (OSError, RuntimeError) as error:
            raise Error(f"the scheduler was lost: {error}") from None
        self._workers.keep_up()
        if self._progress.workers > 0:
            self._last_seen = now
        elif now - self._last_seen > _PATIENCE_SECONDS:
            self._last_seen = math.inf
            self._progress.warning("still waiting for a worker; if their jobs have started, their logs will say why")
        self._progress.show()
