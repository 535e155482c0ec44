"""Predicted labels against true ones."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from streamclust.batch import Batch
from streamclust.runtime.accountant import Line
from streamclust.store.id_table import HASH, IdTable
from streamclust.store.runs import Sorter

MOST_CLASSES = 1000  # in the report


class Evaluation:
    """A query with no true label is left out. One with no predicted label is wrong."""

    def __init__(self, sorter: Sorter, line: Line) -> None:
        self._sorter, self._line = sorter, line
        self._tallies = IdTable(sorter.scratch, sorter.plan.piece, line)  # classes can be many
        self._judged = self._right = self._without_truth = 0

    def add(self, predicted: Sequence[bytes], true: Sequence[bytes]) -> None:
        queries = Counter(true)
        self._without_truth += queries.pop(b"", 0)
        right = Counter(
            label for label, guess in zip(true, predicted, strict=True) if label == guess
        )
        del right[b""]
        self._judged += queries.total()
        self._right += right.total()
        counts = np.array([(n, n - right[label]) for label, n in queries.items()], np.int64)
        if queries:
            self._tallies.add(
                list(queries), Batch({"queries": counts[:, 0], "errors": counts[:, 1]}, {})
            )

    def _classes(self) -> Iterator[tuple[int, int, str]]:
        rows = (
            row
            for piece in self._sorter.sort(self._tallies, [HASH], self._line)
            for row in zip(
                *(piece.fields[name].tolist() for name in (HASH, "errors", "queries")),
                piece.ragged["id"].tolist(),
                strict=True,
            )
        )
        for _, same_hash in groupby(rows, lambda row: row[0]):
            errors, queries = Counter[bytes](), Counter[bytes]()
            for _, wrong, total, label in same_hash:
                errors[label] += wrong
                queries[label] += total
            yield from ((errors[label], total, label.decode()) for label, total in queries.items())

    def figures(self) -> dict[str, Any]:
        worst = heapq.nsmallest(MOST_CLASSES, self._classes(), lambda row: (-row[0], row[2]))
        return {
            "accuracy": self._right / self._judged if self._judged else None,
            "judged": self._judged,
            "right": self._right,
            "without_truth": self._without_truth,
            "classes": [{"label": c, "queries": n, "errors": wrong} for wrong, n, c in worst],
        }
