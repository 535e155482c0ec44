"""One progress bar at a time on standard error, and an early word if a stage will take hours."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from streamclust.batch import Batch

SECONDS_TO_JUDGE = 10.0
HOURS_WORTH_A_WORD = 2.0

_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, ETA {remaining}{postfix}"


class Progress:
    """Work is in any unit. Its total is an estimate that keeps being revised."""

    def __init__(self, shown: bool) -> None:
        self._bar: Any = None
        self._new_bar: Any = None
        self._work: Callable[[], float] | None = None
        self._done, self._total, self._started, self._advice = 0.0, 1.0, 0.0, ""
        if shown:
            from tqdm import tqdm

            self._new_bar = tqdm

    @contextmanager
    def stage(
        self, name: str, work: Callable[[], float] | None = None, advice: str = ""
    ) -> Iterator[None]:
        """Without `work`, an estimate of the whole, the caller must call `expect`."""
        self._work, self._advice = work, advice
        self._done, self._total, self._started = 0.0, 1.0, time.monotonic()
        if self._new_bar:
            self._bar = self._new_bar(
                desc=name, total=1, bar_format=_FORMAT, leave=False, smoothing=0, miniters=0
            )
        try:
            yield
        finally:
            self._advice = ""
            if self._bar is not None:
                self._bar.close()
                self._bar = None

    def advance(self, work: float) -> None:
        self._done += work
        self._total = max(self._work() if self._work else self._total, self._done, 1)
        if self._bar is not None:
            self._bar.total = self._total
            self._bar.update(work)
        if self._advice and self._done:
            self._advise_if_slow()

    def _advise_if_slow(self) -> None:
        elapsed = time.monotonic() - self._started
        hours = elapsed * (self._total / self._done - 1) / 3600
        if elapsed >= SECONDS_TO_JUDGE and hours >= HOURS_WORTH_A_WORD:
            if self._bar is not None:
                self._bar.clear()
            message = "at this pace the search will take about %.0f hours; %s"
            logging.getLogger("streamclust").warning(message, hours, self._advice)
            self._advice = ""

    def counting(self, pieces: Iterable[Batch], work: float = 1) -> Iterator[Batch]:
        """Advance by `work` for each record that passes."""
        for piece in pieces:
            self.advance(work * len(piece))
            yield piece

    def expect(self, remaining: float, note: str = "") -> None:
        self._total = self._done + max(remaining, 1)
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
