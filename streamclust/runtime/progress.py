"""One progress bar at a time, on standard error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from streamclust.batch import Batch

_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, ETA {remaining}{postfix}"


class Progress:
    """Work is in any unit. What remains is an estimate that the caller keeps revising."""

    def __init__(self, shown: bool) -> None:
        self._bar: Any = None
        self._new_bar: Any = None
        self._work: Callable[[], float] | None = None
        if shown:
            from tqdm import tqdm

            self._new_bar = tqdm

    @contextmanager
    def stage(self, name: str, work: Callable[[], float] | None = None) -> Iterator[None]:
        """Without `work`, an estimate of the whole, the caller must call `expect`."""
        self._work = work
        if self._new_bar:
            self._bar = self._new_bar(
                desc=name, total=1, bar_format=_FORMAT, leave=False, smoothing=0, miniters=0
            )
        try:
            yield
        finally:
            if self._bar is not None:
                self._bar.close()
                self._bar = None

    def advance(self, work: float) -> None:
        if self._bar is not None:
            self._bar.total = max(
                self._work() if self._work else self._bar.total, self._bar.n + work
            )
            self._bar.update(work)

    def counting(self, pieces: Iterable[Batch]) -> Iterator[Batch]:
        """Advance by one for each record that passes."""
        for piece in pieces:
            self.advance(len(piece))
            yield piece

    def expect(self, remaining: float, note: str = "") -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n + max(remaining, 1)
            self._bar.set_postfix_str(note, refresh=False)
