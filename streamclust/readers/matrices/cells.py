"""What a cell of a table means: a number in one of its spellings, a missing value, or text."""

import enum
import math
import re
from collections.abc import Iterable

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none"}
_BLANKS = "' \u2019\u00a0\u2009\u202f"  # that group digits
# Wider than what is read, so that a column of 5% or <0.1 is an error, and not an annotation.
_NUMERIC = re.compile(
    rf"[<>(~$€£]?\s*[-+\u2212]?[$€£]?((\d[\d.,{_BLANKS}]*|[.,]\d+)([eE][-+]?\d+)?|inf|infinity)\s*[%)€-]?",
    re.I,
)
_MARKED = re.compile(rf"[-+\u2212]?[\d{_BLANKS}]*([.,][\d.,]*)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+\u2212]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}{_BLANKS}]\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("", "", f",{_BLANKS}"),
    ",": str.maketrans(",", ".", f".{_BLANKS}"),
}


class Kind(enum.Enum):
    MISSING, NUMBER, TEXT = range(3)


class AmbiguousMarkError(Exception):
    """Its message is a cell that reads as two different numbers."""


class Spelling:
    """How one file writes its numbers. The first cells that show a decimal mark settle it."""

    def __init__(self, na_values: Iterable[str], decimal: str | None) -> None:
        self.decimal, self._missing = decimal, _MISSING | {text.casefold() for text in na_values}
        self.missing_seen: set[str] = set()  # as this file spells them
        self.missing_numbers = [float(text) for text in na_values if _PATTERNS["."].fullmatch(text)]

    def kind(self, cell: str) -> Kind:
        if cell.casefold() in self._missing:
            return Kind.MISSING
        return Kind.NUMBER if _NUMERIC.fullmatch(cell) else Kind.TEXT

    def settle(self, cells: Iterable[str], separator: str | None) -> None:
        """1,234 may be a thousand or one; so may 1.234 between semicolons."""
        unclear, unmarked = "", False
        for cell in cells:
            if not (marked := _MARKED.fullmatch(cell)):
                unmarked |= len(cell) > 3 and cell.isdigit()  # so thousands are not grouped
            elif not (grouped := _GROUPED.fullmatch(cell)):
                self.decimal = max(".,", key=marked[1].rfind)
                return
            elif grouped[2]:
                self.decimal = "," if grouped[1] == "." else "."
                return
            elif "," not in unclear:
                unclear = cell
        if unclear:
            mark = "," if "," in unclear else "."
            usual = "," if separator == ";" else "."
            if mark != usual and not unmarked:
                if separator != ",":  # there a decimal comma would need quotes, and is rare
                    raise AmbiguousMarkError(unclear)
                mark = usual
            self.decimal = mark

    def number(self, cell: str) -> float:
        """NaN if it is missing. Raises ValueError for text."""
        if cell.casefold() in self._missing:
            self.missing_seen.add(cell)
            return math.nan
        mark, cell = self.decimal or ".", cell.replace("\u2212", "-")
        if not _PATTERNS[mark].fullmatch(cell):
            raise ValueError(cell)
        return float(cell.translate(_TO_PLAIN[mark]))
