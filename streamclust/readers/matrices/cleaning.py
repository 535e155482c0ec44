"""Missing values and transforms. Each row's result depends on that row alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Ragged
from streamclust.packing import Cells

MISSING = ("mean", "drop", "error")
TOTAL = 10_000
LARGEST_VALUE = 1e100  # sums of squares must stay finite


@dataclass(frozen=True)
class Transforms:
    missing: str = "mean"
    normalize_total: bool = False
    log2: bool = False
    log1p: bool = False
    standardize: bool = False

    @property
    def change_values(self) -> bool:
        return self.normalize_total or self.log2 or self.log1p or self.standardize


class BadCellError(Exception):
    def __init__(self, row: int, column: int | None, problem: str) -> None:
        super().__init__(problem)
        self.row, self.column = row, column


class Cleaned(NamedTuple):
    data: Ragged  # of every row
    reasons: dict[int, str]  # for the rows to reject
    filled: int


def clean(
    data: Ragged, width: int, transforms: Transforms, metric: str, rejected: dict[int, str]
) -> Cleaned:
    """`rejected` has the rows that are known to be, with the reasons."""
    reach = np.maximum(data.values.max(), -data.values.min())
    is_sound = bool(reach <= np.float64(LARGEST_VALUE))  # not so if one is NaN
    if is_sound and not transforms.change_values and metric == "euclidean":
        return Cleaned(data, rejected, 0)
    with np.errstate(all="ignore"):  # only rejected rows can give NaN
        cleaner = _Cleaner(Cells(data, width), rejected)
        filled = 0 if is_sound else cleaner.fill_missing(transforms.missing)
        cleaner.transform(transforms, metric)
        dtype = np.float64 if transforms.change_values else data.values.dtype
        return Cleaned(cleaner.cells.packed(dtype), cleaner.reasons, filled)


class _Cleaner:
    def __init__(self, cells: Cells, rejected: dict[int, str]) -> None:
        self.cells, self.reasons = cells, rejected
        self._kept = np.ones(len(cells.sparse), bool)
        self._kept[list(rejected)] = False

    def _reject(self, rows: Array, reason: str) -> None:
        self.reasons |= dict.fromkeys(np.flatnonzero(rows & self._kept).tolist(), reason)
        self._kept &= ~rows

    def _refuse(self, wrong: Array, problem: str) -> None:
        """The problem may show the value."""
        cells = self.cells
        if (wrong := wrong & cells.spread(self._kept)).any():
            at = int(wrong.argmax())
            row, column = cells.spread(np.arange(len(self._kept)))[at], cells.columns()[at]
            problem = problem.format(cells.values[at])
            raise BadCellError(int(row), int(column) if column >= 0 else None, problem)

    def fill_missing(self, policy: str) -> int:
        cells, missing = self.cells, np.isnan(self.cells.values)
        self._refuse(abs(cells.values) > LARGEST_VALUE, "{:g} is not a finite number below 1e100")
        if policy == "error":
            self._refuse(missing, "the value is missing, and --missing is error")
        counts = cells.totals(missing)
        self._reject(2 * counts > cells.width, "more than half of its values are missing")
        if policy == "drop":
            self._reject(counts > 0, "a value is missing")
        cells.values[missing] = 0
        means = cells.totals(cells.values) / (cells.width - counts)
        cells.values[missing] = cells.spread(means)[missing]
        return int(counts[self._kept].sum())

    def transform(self, transforms: Transforms, metric: str) -> None:
        cells = self.cells
        if transforms.normalize_total:
            self._refuse(cells.values < 0, "{:g} is negative, and --normalize-total is for counts")
            totals = cells.totals(cells.values)
            self._reject(totals == 0, "its total is zero")
            cells.values = cells.values / cells.spread(totals) * TOTAL
        if transforms.log2:
            self._refuse(cells.values <= 0, "--log2 cannot take {:g}; --log1p suits counts")
            cells.values = np.log2(cells.values)
        if transforms.log1p:
            self._refuse(cells.values <= -1, "--log1p cannot take {:g}")
            cells.values = np.log1p(cells.values)
        if transforms.standardize or metric != "euclidean":
            low, high = (cells.reduce(bound, cells.values) for bound in (np.minimum, np.maximum))
            if transforms.standardize or metric == "correlation":
                # Filling a constant row with its mean can be off in the last digit.
                self._reject(high - low <= 1e-15 * abs(high), "its values are all the same")
            self._reject((low == 0) & (high == 0), "its values are all zero")
        if transforms.standardize:
            cells.centre()
            cells.normalise(np.sqrt(cells.width))
