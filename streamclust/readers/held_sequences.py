"""Sequences that the caller holds, as if they were a FASTA file."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice
from typing import Any

from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line

_RESIDUES = re.compile(r"[A-Za-z*\s-]*")


def is_sequence(item: Any) -> bool:
    """A Biopython record or Seq; or letters alone that name no file."""
    if isinstance(item, str):
        return bool(_RESIDUES.fullmatch(item)) and item != "-" and not os.path.exists(item)
    return hasattr(item, "seq") or hasattr(item, "reverse_complement")


def _fasta(name: Any, item: Any) -> str:
    if hasattr(item, "seq"):
        words = item.description.split(None, 1)
        name = item.description if words[:1] == [item.id] else f"{item.id} {item.description}"
        item = item.seq
    header, residues = " ".join(str(name).split()), "".join(str(item).split())
    return f">{header}\n{residues.replace('>', '?')}\n"


class HeldSequences(Source):
    """Strings are numbered from 0, unless a mapping names them. An iterator is read once."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items, self._counted, self._begun = items, None, None
        self.path = self.name = self.index = "the sequences"
        self.size = len(items) if isinstance(items, Sized) else None
        self.is_plain_file, self.memory, self._taken = False, 0, 0

    @property
    def consumed(self) -> int:
        return self._taken

    def head(self) -> bytes:
        return b">"

    def text(self, line: Line) -> Iterator[bytes]:
        items, self._taken = self._items, 0
        named = iter(items.items() if isinstance(items, Mapping) else enumerate(items))
        while some := list(islice(named, 64)):
            self._taken += len(some)
            yield "".join(_fasta(*pair) for pair in some).encode(errors="replace")
