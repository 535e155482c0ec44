"""How rows are compared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

METRICS = ("euclidean", "cosine", "correlation")


@dataclass(frozen=True)
class RowScheme:
    metric: str
    width: int

    @staticmethod
    def from_parameters(parameters: Mapping[str, Any]) -> "RowScheme":
        return RowScheme(parameters["metric"], parameters["width"])
