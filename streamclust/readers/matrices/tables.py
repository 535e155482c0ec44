"""Tables of text: judging the layout on the first lines, and then parsing all of them."""

from itertools import chain, islice

import numpy as np

from streamclust.readers.delimited import trimmed
from streamclust.readers.matrices import table_formats
from streamclust.readers.matrices.cells import Spelling
from streamclust.readers.matrices.matrix import Matrix, Reading
from streamclust.readers.matrices.table_columns import RoleFinder
from streamclust.readers.matrices.table_formats import Declared, Lines
from streamclust.readers.matrices.table_head import Head, HeadReader
from streamclust.readers.matrices.table_lines import COMMENT, find_separator, split_rows
from streamclust.readers.matrices.table_parser import Stretch, TableParser, take
from streamclust.readers.source import Source
from streamclust.runtime.sizes import MIB

_CHARACTERS_PER_COLUMN = 32
_HEAD_ROWS, _FEWEST_HEAD_ROWS = 200, 5


def _first_lines(lines: Lines) -> Stretch:
    """They reach past any number of comments."""
    first = take(lines, _HEAD_ROWS, _FEWEST_HEAD_ROWS)
    while len(first) > _FEWEST_HEAD_ROWS and all(
        COMMENT.match(s) for _, s in first[:-_FEWEST_HEAD_ROWS]
    ):
        if not (more := take(lines, _HEAD_ROWS, _FEWEST_HEAD_ROWS)):
            break
        first = first[-_FEWEST_HEAD_ROWS - 1 :] + more
    return first


def read_table(source: Source, reading: Reading) -> Matrix:
    name, layout = source.name, reading.layout
    numbered = source.lines(reading.line, _CHARACTERS_PER_COLUMN * reading.cap.widest_row)
    lines: Lines = (
        item for item in islice(numbered, layout.skip_rows, None) if item[1].strip('\t;, "\x1a')
    )
    lines, declared = table_formats.unwrapped(
        name, take(lines, _FEWEST_HEAD_ROWS, _FEWEST_HEAD_ROWS), lines
    )
    first, spelling = _first_lines(lines), Spelling(layout.na_values, layout.decimal)
    separator = find_separator([line for _, line in first], spelling)
    reading.check_width(name, max(len(line.split(separator)) - 1 for _, line in first[-3:]))
    rows = split_rows(first, separator, spelling)
    expected = None if layout.transpose else reading.expected
    if declared:
        header = trimmed(rows[0].cells)
        head = Head(len(header), header, rows[1:], [])
    else:
        known = expected.names if expected and expected.named else []
        head = HeadReader(name, rows, known).read(layout.header)
    annotations, promised = declared or Declared(None, None)
    roles = RoleFinder(name, head, expected).roles(layout, annotations)

    labels = [text or f"column {at}" for at, text in enumerate(head.header or [""] * head.width, 1)]
    body = first[len(first) - len(head.body) :]
    doubtful = body[0][0] if body and not head.header else 0
    parser = TableParser(name, separator, labels, roles, spelling, doubtful)
    return Matrix(
        name,
        len(roles.values),
        head.header and [labels[at] for at in roles.values],
        np.dtype(np.float64),
        parser.pieces(chain(body, lines), promised),
        promised,
        source.memory + 2 * MIB + 200 * head.width,
        None if roles.id_at is None else labels[roles.id_at],
        [labels[at] for at in roles.set_aside] + head.annotation_rows,
        is_table=True,
    )
