"""What runs can be sorted by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from streamclust.arrays import Array
from streamclust.batch import Batch


class Order(Protocol):
    """A total order: no two records have the same key, or else either may come first."""

    @property
    def leading(self) -> str:
        """The field whose first and last values a part notes."""

    def rows(self, records: Batch) -> Array:
        """The rows, sorted."""

    def key(self, records: Batch, row: int) -> tuple[Any, ...]: ...


@dataclass(frozen=True)
class FieldOrder:
    names: Sequence[str]

    @property
    def leading(self) -> str:
        return self.names[0]

    def rows(self, records: Batch) -> Array:
        return records.order_by(self.names)

    def key(self, records: Batch, row: int) -> tuple[Any, ...]:
        return tuple([records.fields[name].item(row) for name in self.names])


def order_of(key: Order | Sequence[str]) -> Order:
    return FieldOrder(key) if isinstance(key, Sequence) else key
