"""Scratch memory for kernels, at a cost per thread that the longest record does not raise."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from streamclust.runtime.memory import Needs

Space = TypeVar("Space")


class Workspaces(Generic[Space]):
    """Each thread has one for `usual` lengths. Longer sequences take turns in a shared one."""

    def __init__(
        self, make: Callable[[int], Space], size: Callable[[int], int], usual: int, longest: int
    ) -> None:
        self._make, self._usual = make, usual
        self._threads, self._lock = threading.local(), threading.Lock()
        self.needs = Needs(fixed=size(longest), per_thread=size(usual))

    @contextmanager
    def for_length(self, length: int) -> Iterator[Space]:
        if length > self._usual:
            with self._lock:
                yield self._make(length)
            return
        if not hasattr(self._threads, "space"):
            self._threads.space = self._make(self._usual)
        yield self._threads.space
