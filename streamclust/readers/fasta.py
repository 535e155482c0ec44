"""FASTA, a block of text at a time."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from streamclust.arrays import Array, gather, offsets_of
from streamclust.batch import Batch, Ragged
from streamclust.errors import InputError
from streamclust.readers.records import Parsed, Rejection
from streamclust.readers.residues import MARKS, UnusableRecordError, residues_of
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


def _may_be_indented(text: bytes) -> bool:
    """Many times faster than the pattern's own search."""
    codes = np.frombuffer(text, np.uint8)
    return bool((codes[np.flatnonzero(codes[1:] == ord(">"))] != ord("\n")).any())


def _are_residues(data: Ragged) -> bool:
    """Whether each record has a letter, and beside letters only gaps and stops."""
    others = data.values[(data.values | 32) - ord("a") >= 26]
    if not data.lengths.all() or others.tobytes().translate(None, MARKS):
        return False
    return not len(others) or np.maximum.reduceat(data.values, data.offsets[:-1]).min() >= ord("A")


def _plain_records(codes: Array, line_starts: Array) -> Batch | None:
    """The fast way, for text that needs no cleaning. Each of its lines starts with a line feed."""
    lengths = np.diff(line_starts, append=len(codes))
    is_header = codes.take(line_starts + 1, mode="clip") == ord(">")
    firsts, header_lengths = line_starts[is_header] + 2, lengths[is_header] - 2
    if not header_lengths.all() or codes[[firsts, firsts + header_lengths - 1]].min() <= ord(" "):
        return None
    is_residue = np.repeat(~is_header, lengths)
    is_residue[line_starts] = False
    ends = offsets_of((lengths - 1) * ~is_header)
    data = Ragged(codes[is_residue], ends[np.append(np.flatnonzero(is_header), -1)])
    headers = Ragged(gather(codes, firsts, header_lengths), offsets_of(header_lengths))
    return Batch({}, {"header": headers, "data": data}) if _are_residues(data) else None


class FastaParser:
    """Refuses a record of more than `longest` residues before it has all of it in memory."""

    def __init__(self, name: str, longest: int) -> None:
        self._name, self._longest = name, longest
        self._line = 0  # the line that ends where the unparsed text begins

    def parse(self, blocks: Iterable[bytes]) -> Iterator[Parsed]:
        text = b"\n"
        for block in chain(blocks, [_START]):
            text += block
            if _may_be_indented(text):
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
        codes = np.frombuffer(text, np.uint8)
        line_starts = np.flatnonzero(codes == ord("\n"))
        records = _plain_records(codes, line_starts)
        if records and records.sizes().max() <= self._longest:
            self._line += len(line_starts)
            return Parsed(records, [])
        return self._parse_joined_files(text) if _GLUED_START.search(text) else self._clean(text)

    def _clean(self, text: bytes) -> Parsed:
        headers, sequences, rejections = [], [], list[Rejection]()
        for record in text[len(_START) :].split(_START):
            line, self._line = self._line + 1, self._line + 1 + record.count(b"\n")
            header, _, body = record.partition(b"\n")
            try:
                if not (header := header.strip()):
                    raise UnusableRecordError("the header has no ID")
                residues = residues_of(body)
            except UnusableRecordError as error:
                name = b"".join(header.split()[:1])
                rejections.append(Rejection(name, self._name, line, str(error)))
                continue
            if max(len(residues), len(header)) > self._longest:
                raise self._too_long(header, line)
            headers.append(header)
            sequences.append(residues)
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
