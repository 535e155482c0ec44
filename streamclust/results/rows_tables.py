"""The tables of k-means, and rows of numbers as text."""

from collections.abc import Iterable, Iterator, Sequence

from streamclust.batch import Batch, Ragged
from streamclust.leaders.levels import leader_field
from streamclust.packing import unpack
from streamclust.readers.records import ONE_CELL
from streamclust.results import tsv

_VALUES_AT_ONCE = 1 << 14


def kmeans_table(records: Iterable[Batch]) -> Iterator[bytes]:
    yield tsv.header_row(["id", "cluster_1", "distance_1"])
    for some in records:
        for piece in some.pieces(tsv.ROWS_AT_ONCE):
            yield tsv.rows([piece.ids(), piece.fields[leader_field(1)], piece.fields["distance_1"]])


def matrix_header(first: str, columns: Sequence[str]) -> bytes:
    return tsv.header_row([first, *(name.translate(ONE_CELL) for name in columns)])


def matrix_text(ids: Sequence[bytes], data: Ragged, width: int) -> Iterator[bytes]:
    """The values read back exactly."""
    step = max(_VALUES_AT_ONCE // width, 1)
    for start in range(0, len(ids), step):
        cells = tsv.spelled(unpack(data[start : start + step], width).ravel())
        values = [b"\t".join(cells[at : at + width]) for at in range(0, len(cells), width)]
        yield tsv.rows([ids[start : start + step], values])
