"""FASTA files as one stream of records."""

import math
from collections.abc import Generator, Iterator, Sequence
from copy import copy

from streamclust.readers.fasta import FastaParser
from streamclust.readers.records import Parsed, Records, Rejection, nothing_usable
from streamclust.readers.selection import Selection
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import KIB, MIB

_SAMPLE_RESIDUES = 96 * KIB


class Sequences(Records):
    def __init__(
        self,
        sources: Sequence[Source],
        longest: int,
        line: Line,
        selection: Selection | None = None,
    ) -> None:
        super().__init__([source.name for source in sources], self._select())
        self._sources = [copy(source) for source in sources]
        self._longest, self._line, self._selection = longest, line, selection
        self.sample, self._sample_is_all = self._read_sample()

    def _select(self) -> Generator[Parsed, None, None]:
        if self._selection:
            yield from self._selection.read(self._sources, self._longest, self._line, self._parse)
        else:
            yield from self._parse()

    def _parse(self) -> Iterator[Parsed]:
        for source in self._sources:
            usable, first_rejections = 0, list[Rejection]()
            for parsed in FastaParser(source.name, self._longest).parse(source.text(self._line)):
                usable += len(parsed.records)
                first_rejections = first_rejections or parsed.rejections[:1]
                yield parsed
            if not usable:
                raise nothing_usable(source.name, first_rejections)

    def _read_sample(self) -> tuple[bytes, bool]:
        sample, held = b"", 0
        for parsed in self._stream:
            self._ahead.append(parsed)
            sample += parsed.records.ragged["data"].values.tobytes()
            held += parsed.records.nbytes + 256 * len(parsed.rejections)
            if len(sample) >= _SAMPLE_RESIDUES or held > 2 * MIB:
                return sample, False
        return sample, True

    @property
    def memory(self) -> int:
        selecting = self._selection.memory if self._selection else 0
        return selecting + max(source.memory for source in self._sources)

    @property
    def can_be_reread(self) -> bool:
        return all(source.size is not None for source in self._sources)

    def again(self, line: Line) -> "Sequences":
        return Sequences(self._sources, self._longest, line, self._selection)

    def expected_size(self) -> float:
        return len(self.sample) if self._sample_is_all else math.inf

    def expected_count(self) -> int:
        seen = self.count + sum(len(parsed.records) for parsed in self._ahead)
        if self._selection:
            return max(seen, self._selection.names)
        total = sum(source.size or source.consumed for source in self._sources)
        return seen * total // max(sum(source.consumed for source in self._sources), 1)
