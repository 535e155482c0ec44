"""What a job needs so that it can run in another process: code by recipe, and data by file."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

from streamclust.arrays import Array

Value = TypeVar("Value")


@dataclass(frozen=True)
class Bulk:
    """Wraps an array as it is pickled. It must never change: workers read it once, from a file."""

    array: Array


class Portable(Generic[Value]):
    """Something that cannot travel, such as compiled code. A worker calls `make` instead, once."""

    def __init__(self, value: Value, make: Callable[..., Value], *arguments: Hashable) -> None:
        self.value, self._recipe = value, (make, *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _remade, self._recipe


@lru_cache(8)
def _remade(make: Callable[..., Value], *arguments: Hashable) -> Portable[Value]:
    return Portable(make(*arguments), make, *arguments)
