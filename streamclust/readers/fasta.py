"""FASTA, a block of text at a time."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, pairwise

from streamclust.batch import Batch, Ragged
from streamclust.errors import InputError
from streamclust.readers.records import Parsed, Rejection
from streamclust.readers.residues import UnusableRecordError, residues_of
from streamclust.runtime.sizes import KIB

_START = b"\n>"
_INDENTED_START = re.compile(rb"\n[ \t]+>")
_GLUED_START = re.compile(rb"\n[A-Za-z*-]+>")
_HEADLESS_RESIDUES = re.compile(rb"^[A-Za-z*-]{25,}[ \t]*$", re.M)
_FASTQ = re.compile(rb"\s*@.*\n[A-Za-z.\n]*\+")
_OTHER_FORMATS = {
    "a GenBank file": rb"\s*LOCUS\s",
    "a UniProt or EMBL flat file": rb"\s*ID   ",
    "a multiple alignment": rb"\s*(CLUSTAL|# STOCKHOLM|#NEXUS)",
    "HTML or XML": rb"\s*<",
    "JSON": rb"\s*[{\[]",
    "a table": rb"(?s:.*?)^[^\n\t,;]*[\t,;].*\n.*[\t,;]",
}


def _parsed(headers: list[bytes], sequences: list[bytes], rejections: list[Rejection]) -> Parsed:
    return Parsed(
        Batch({}, {"header": Ragged.of(headers), "data": Ragged.of(sequences)}), rejections
    )


NO_RECORDS = _parsed([], [], []).records


class FastaParser:
    """Refuses a record of more than `longest` residues before it has all of it in memory."""

    def __init__(self, name: str, longest: int) -> None:
        self._name, self._longest = name, longest
        self._line = 0  # the line that ends where the unparsed text begins

    def parse(self, blocks: Iterable[bytes]) -> Iterator[Parsed]:
        text = b"\n"
        for block in chain(blocks, [_START]):
            text += block
            if b" >" in text or b"\t>" in text:
                text = _INDENTED_START.sub(_START, text)
            if self._line == 0 and _FASTQ.match(text, 0, 64 * KIB):
                raise InputError(f"{self._name} looks like FASTQ, not FASTA")
            if self._line == 0 and not text.startswith(_START) and _START in text:
                preamble = text[: text.index(_START)]
                text = text[len(preamble) :]
                if block is _START and text == _START:
                    raise self._not_fasta(preamble)
                yield self._skip(preamble)
            if (end := text.rfind(_START)) > 0:
                yield self._parse_records(text[:end])
                text = text[end:]
            # Line ends and position numbers make a record's text longer than its residues.
            if len(text) > 2 * self._longest + 64 * KIB:
                if not text.startswith(_START):
                    raise self._not_fasta(text)
                raise self._too_long(text[2:], self._line + 1)

    def _skip(self, preamble: bytes) -> Parsed:
        """A title is dropped, but a sequence that lost its header is accounted for."""
        self._line = preamble.count(b"\n")
        if lost := _HEADLESS_RESIDUES.search(preamble):
            line = preamble.count(b"\n", 0, lost.start())
            return _parsed(
                [], [], [Rejection(b"", self._name, line, "residues before the first header")]
            )
        return _parsed([], [], [])

    def _parse_records(self, text: bytes) -> Parsed:
        records = text[len(_START) :].split(_START)
        halves = [record.partition(b"\n") for record in records]
        headers = [half[0].strip() for half in halves]
        sequences = [half[2].replace(b"\n", b"") for half in halves]
        rejections: list[Rejection] = []
        plain = all(headers) and all(map(bytes.isalpha, sequences))
        if not plain and _GLUED_START.search(text):
            return self._parse_joined_files(text)
        if not plain or len(text) > self._longest:
            kept_headers, kept_sequences = [], []
            lines = accumulate(
                (record.count(b"\n") + 1 for record in records), initial=self._line + 1
            )
            for header, sequence, half, line in zip(
                headers, sequences, halves, lines, strict=False
            ):
                try:
                    if not header:
                        raise UnusableRecordError("the header has no ID")
                    residues = sequence if sequence.isalpha() else residues_of(half[2])
                except UnusableRecordError as error:
                    rejections.append(
                        Rejection(b"".join(header.split()[:1]), self._name, line, str(error))
                    )
                    continue
                if max(len(residues), len(header)) > self._longest:
                    raise self._too_long(header, line)
                kept_headers.append(header)
                kept_sequences.append(residues)
            headers, sequences = kept_headers, kept_sequences
        self._line += text.count(b"\n")
        return _parsed(headers, sequences, rejections)

    def _parse_joined_files(self, text: bytes) -> Parsed:
        """`cat` puts a header right after residues if the file before had no final newline."""
        cuts, pieces = [match.end() - 1 for match in _GLUED_START.finditer(text)], []
        for start, stop in pairwise([0, *cuts, len(text)]):
            self._line -= start > 0
            pieces.append(self._parse_records(b"\n" * (start > 0) + text[start:stop]))
        rejections = [rejection for piece in pieces for rejection in piece.rejections]
        return Parsed(Batch.concatenate([piece.records for piece in pieces]), rejections)

    def _too_long(self, record: bytes, line: int) -> InputError:
        name = b"".join(record[:40].split()[:1]).decode(errors="replace")
        return InputError(
            f"{self._name}, line {line}: record {name} is longer than the {self._longest:,} "
            "residues that this --memory allows (1,024 for each 1M, up to 8G)"
        )

    def _not_fasta(self, text: bytes) -> InputError:
        if not text.strip():
            return InputError(f"{self._name} is empty")
        for kind, pattern in _OTHER_FORMATS.items():
            if re.match(pattern, text[: 8 * KIB], re.M):
                return InputError(f"{self._name} looks like {kind}, not FASTA")
        return InputError(f"{self._name} is not FASTA: no line starts with '>'")
