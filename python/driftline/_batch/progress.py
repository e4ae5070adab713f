"""What the operator sees of a run: a bar on a terminal, a line a minute in a log, and messages, but not too many."""

import sys
import time
from collections import Counter
from datetime import timedelta

_BAR_WIDTH = 30
_LOG_SECONDS = 60
_MOST_MESSAGES = {"error": 100, "warning": 20}


class Progress:
    def __init__(self, quiet: bool) -> None:
        self.ended = self.workers = self._total = 0
        self._things = ""
        self._quiet = quiet
        self._on_terminal = sys.stderr.isatty() and not quiet
        self._began = self._logged = time.monotonic()
        self._messages: Counter[str] = Counter()

    def begin(self, total: int, things: str) -> None:
        self.ended, self._total, self._things, self._began = 0, total, things, time.monotonic()

    def show(self) -> None:
        now = time.monotonic()
        failed = self._messages["error"]
        text = f"{self.ended:,} of {self._total:,} {self._things}, {failed:,} failed; workers: {self.workers}"
        if 0 < self.ended < self._total:
            text += f"; {timedelta(seconds=round((now - self._began) * (self._total / self.ended - 1)))} left"
        if self._on_terminal:
            bar = "#" * (_BAR_WIDTH * self.ended // max(self._total, 1))
            print(f"\r\033[K[{bar:-<{_BAR_WIDTH}}] {text}", end="", file=sys.stderr, flush=True)
        elif not self._quiet and now - self._logged >= _LOG_SECONDS:
            self._logged = now
            print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._on_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def error(self, message: str) -> None:
        self._say("error", message)

    def warning(self, message: str) -> None:
        self._say("warning", f"warning: {message}")

    def _say(self, kind: str, message: str) -> None:
        self._messages[kind] += 1
        if self._messages[kind] > _MOST_MESSAGES[kind] + 1:
            return
        if self._messages[kind] > _MOST_MESSAGES[kind]:
            message = f"further {kind}s are only in the manifest"
        self.clear()
        print(f"driftline: {message}", file=sys.stderr, flush=True)
