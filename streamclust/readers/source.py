"""One input, file or pipe, plain or compressed, as bytes or UTF-8 text. It is read once."""

import codecs
import io
import os
import stat
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import IO

import numpy as np
from xopen import xopen

from streamclust.errors import InputError, UsageError
from streamclust.runtime.accountant import Line
from streamclust.runtime.files import STANDARD_STREAM, CountedFile, PathLike, is_stream
from streamclust.runtime.sizes import KIB, MIB, blocks_in

_TEXT_BLOCK = 128 * KIB  # a block of tiny records takes sixty times this as Python objects
_HEAD, _SAMPLE = 64, 8 * KIB
LONGEST_LINE = 100_000  # of a table or a list
_ASSUMED_WINDOW = 8 * MIB  # xz's default, and the most that zstd takes without --long or --ultra


def _decompressor_memory(head: bytes) -> int:
    """The window that an xz or zstd stream declares at its start; other formats need little."""
    head = head.ljust(_HEAD, b"\0")
    if head.startswith(b"\xfd7zXZ\0"):
        lzma2 = head.find(b"\x21\x01", 14)  # the filter's ID and the size of its properties
        bits = head[lzma2 + 2] if 0 < lzma2 < _HEAD - 2 else 22
        return (2 | bits & 1) << (bits // 2 + 11)
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        if not head[4] & 0x20:
            return (8 + (head[5] & 7)) << (7 + (head[5] >> 3))
        start = 5 + (0, 1, 2, 4)[head[4] & 3]  # one segment: the window is the whole content
        return int.from_bytes(head[start : start + (1 << (head[4] >> 6))], "little")
    return 0


class Source:
    def __init__(self, path: PathLike, encoding: str | None, index: str | None = None) -> None:
        encoding = encoding or "utf-8"
        self.path, self._encoding = path, encoding
        self.index = index or f"{os.fspath(path)}.fai"  # where one would be
        self.is_plain_file = False  # whose bytes are its text
        self.name = "standard input" if path == STANDARD_STREAM else os.fspath(path)
        self.size: int | None = None  # unknown for a pipe
        self.memory = _ASSUMED_WINDOW
        self._counted: CountedFile | None = None
        self._begun: tuple[bytes, Generator[bytes, None, None]] | None = None
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise UsageError(f"--encoding {encoding} is not a text encoding") from None
        if not is_stream(path):
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                raise InputError(f"{self.name} is a folder; name the files in it")
            self.size = status.st_size
            with open(path, "rb", buffering=0) as file:
                head = file.read(_HEAD)
            self.memory = _decompressor_memory(head)
            is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
            self.is_plain_file = is_utf8 and head.lstrip(codecs.BOM_UTF8).startswith(b">")

    @property
    def consumed(self) -> int:
        return self._counted.moved if self._counted else 0

    def head(self) -> bytes:
        """The first bytes, decompressed. A pipe keeps them for whoever reads it."""
        if self._begun is None:
            blocks = self._blocks(_TEXT_BLOCK if self.size is None else _SAMPLE)
            head = next(blocks, b"")
            if self.size is not None:
                blocks.close()
                self._counted = None
                return head
            self._begun = head, blocks
        return self._begun[0]

    def _blocks(self, size: int) -> Generator[bytes, None, None]:
        with ExitStack() as stack:
            self._counted = CountedFile(self.path, "r", Line(1))
            raw = stack.enter_context(io.BufferedReader(self._counted, size))
            self.memory = _decompressor_memory(raw.peek(_HEAD)[:_HEAD])
            file = stack.enter_context(xopen(raw, "rb", threads=0))
            while data := self._read(file, size):
                yield data

    def data(self, line: Line) -> Iterator[bytes]:
        """Decompressed, and never an empty block."""
        blocks = self._begun[1] if self._begun else self._blocks(_TEXT_BLOCK)
        with closing(blocks):
            head, self._begun = self._begun[0] if self._begun else next(blocks, b""), None
            assert self._counted
            self._counted.charge_to(line)
            yield from chain(filter(None, [head]), blocks)
        line.predict(blocks_in(self.consumed if self.size is None else self.size, line.block_size))

    def text(self, line: Line) -> Iterator[bytes]:
        """Every line ends in a bare line feed, and byte-order marks are gone."""
        return self._decoded(self.data(line))

    def stretches(self, line: Line, longest: int = LONGEST_LINE) -> Iterator[tuple[int, list[str]]]:
        """Many lines at a time, with the number of the first."""
        rest, number = "", 1
        for block in self.text(line):
            *lines, rest = (rest + block.decode()).split("\n")
            yield number, lines
            number += len(lines)
            if len(rest) > longest:
                raise InputError(f"{self.name}, line {number} is over {longest:,} characters")
        if rest:
            yield number, [rest]

    def lines(self, line: Line, longest: int = LONGEST_LINE) -> Iterator[tuple[int, str]]:
        """Each with its number."""
        return chain.from_iterable(
            enumerate(lines, first) for first, lines in self.stretches(line, longest)
        )

    def _decoded(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self._encoding)(), True)
        lines = 1
        for data in chain(blocks, [b""]):
            try:
                text = decoder.decode(data, final=not data).replace("\ufeff", "").encode()
            except UnicodeError as error:
                lines += data.count(b"\n", 0, getattr(error, "start", 0))
                raise self._not_text(data, lines) from None
            if b"\0" in text:
                raise self._not_text(data, lines + text.count(b"\n", 0, text.index(b"\0")))
            lines += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            yield text

    def _read(self, file: IO[bytes], size: int) -> bytes:
        try:
            return file.read(size)
        except EOFError:
            raise InputError(f"{self.name} is truncated: the archive ends too early") from None
        except Exception as error:  # each decompressor has an error class of its own
            raise InputError(f"{self.name} is damaged or unreadable: {error}") from error

    def _not_text(self, data: bytes, line: int) -> InputError:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return InputError(f"{self.name} looks like UTF-16 text; pass --encoding utf-16")
        if b"\0" in data:
            return InputError(f"{self.name}, line {line}: this looks like a binary file, not text")
        return InputError(
            f"{self.name}, line {line}: the text is not {self._encoding}; "
            "name its encoding, as in --encoding cp1252"
        )
