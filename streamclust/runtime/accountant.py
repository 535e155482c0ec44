"""The I/O report: blocks counted where they move, beside blocks predicted from sizes."""

from dataclasses import dataclass, field
from typing import TypedDict

from streamclust.runtime import system


class LineReport(TypedDict):
    phase: str
    term: str
    what: str
    read: int
    written: int
    predicted: int


class IOReport(TypedDict):
    case: int
    block_size: int
    blocks_read: int
    blocks_written: int
    predicted_blocks: int
    bytes_read: int
    bytes_written: int
    os_bytes_read: int | None
    os_bytes_written: int | None
    lines: list[LineReport]


@dataclass
class Line:
    """One term of the cost model. Only the lowest layer counts; its callers predict."""

    block_size: int
    apart: "dict[str, Line]" = field(default_factory=dict)  # arrays that other lines pay for
    read: int = 0
    written: int = 0
    predicted: int = 0
    bytes_read: int = 0
    bytes_written: int = 0

    def paying_for(self, array: str) -> "Line":
        return self.apart.get(array, self)

    def count_read(self, blocks: int, size: int) -> None:
        self.read += blocks
        self.bytes_read += size

    def count_written(self, blocks: int, size: int) -> None:
        self.written += blocks
        self.bytes_written += size

    def predict(self, blocks: int) -> None:
        self.predicted += blocks

    def add(self, other: "Line") -> None:
        """What a worker has counted on a line of its own."""
        self.count_read(other.read, other.bytes_read)
        self.count_written(other.written, other.bytes_written)
        self.predict(other.predicted)
        for array, line in other.apart.items():
            self.paying_for(array).add(line)


class Accountant:
    def __init__(self, block_size: int) -> None:
        self.block_size = block_size
        self._lines: dict[tuple[str, str, str], Line] = {}
        self._os_start = system.bytes_moved()

    def line(self, phase: str, term: str, what: str) -> Line:
        return self._lines.setdefault((phase, term, what), Line(self.block_size))

    def paper_line(self, phase: str, term: str, what: str) -> Line:
        """A term of the paper's, which knows records but no index to them."""
        line = self.line(phase, term, what)
        line.apart["index"] = self.line(phase, "index", "record lengths and assignments")
        return line

    def metadata(self) -> Line:
        return self.line("store", "metadata", "the manifest")

    def code_was_loaded(self) -> None:
        """Restart the operating system's count, which so far is mostly imports."""
        if now := system.bytes_moved():
            read, written = self._bytes()
            self._os_start = now[0] - read, now[1] - written

    def _bytes(self) -> tuple[int, int]:
        lines = self._lines.values()
        return sum(line.bytes_read for line in lines), sum(line.bytes_written for line in lines)

    def report(self, case: int) -> IOReport:
        lines = [
            LineReport(
                phase=phase,
                term=term,
                what=what,
                read=line.read,
                written=line.written,
                predicted=line.predicted,
            )
            for (phase, term, what), line in self._lines.items()
            if line.read or line.written or line.predicted
        ]
        lines.sort(key=lambda line: (not line["term"].startswith("b_"), line["phase"]))
        start, now = self._os_start, system.bytes_moved()
        read, written = self._bytes()
        return IOReport(
            case=case,
            block_size=self.block_size,
            blocks_read=sum(line["read"] for line in lines),
            blocks_written=sum(line["written"] for line in lines),
            predicted_blocks=sum(line["predicted"] for line in lines),
            bytes_read=read,
            bytes_written=written,
            os_bytes_read=now[0] - start[0] if start and now else None,
            os_bytes_written=now[1] - start[1] if start and now else None,
            lines=lines,
        )
