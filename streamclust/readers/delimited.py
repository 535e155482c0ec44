"""A line of a table as its cells."""

import csv

from streamclust.errors import InputError


def cells_of(line: str, separator: str | None, file: str, number: int) -> list[str]:
    """Without quotes and the blanks around them. A separator of None stands for blanks."""
    cells = line.split(separator)
    if '"' in line:
        try:
            [cells] = csv.reader(
                [line if separator else " ".join(cells)],
                delimiter=separator or " ",
                skipinitialspace=True,
                strict=True,
            )
        except csv.Error:
            # Between tabs a stray quote is just a character, unless it opens a later cell.
            if separator != "\t" or any(c.startswith('"') and c.count('"') == 1 for c in cells[1:]):
                raise InputError(f"{file}, line {number}: a quote is not closed") from None
    return list(map(str.strip, cells))


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at its end."""
    count = len(cells)
    while count and not cells[count - 1]:
        count -= 1
    return cells[:count]
