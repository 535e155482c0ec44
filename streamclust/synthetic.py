"""Synthetic protein families with known labels, of any size, for the demo, tests and benchmarks."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

_LETTERS = b"ACDEFGHIKLMNPQRSTVWY"
_PERCENTAGES = [8, 1, 5, 7, 4, 7, 2, 6, 6, 10, 3, 4, 5, 4, 6, 7, 5, 6, 1, 3]  # roughly as in nature
_POOL = np.repeat(np.frombuffer(_LETTERS, np.uint8), _PERCENTAGES)
_INDELS_PER_SUBSTITUTION = 0.1
_AT_ONCE = 2000


class Protein(NamedTuple):
    id: str
    family: str
    subfamily: str
    residues: str


def _mutated(parents: list[bytes], rate: float, random: np.random.Generator) -> list[bytes]:
    """Each residue but a sequence's first may be lost or doubled; then any may be replaced."""
    starts = np.cumsum([0, *map(len, parents)])
    copies = np.ones(starts[-1], np.int64)
    indels = random.integers(
        0, len(copies), random.binomial(len(copies), rate * _INDELS_PER_SUBSTITUTION)
    )
    copies[indels] = 2 * random.integers(0, 2, len(indels))
    copies[starts[:-1]] = 1
    residues = np.repeat(np.frombuffer(b"".join(parents), np.uint8), copies)
    changed = random.integers(0, len(residues), random.binomial(len(residues), rate))
    residues[changed] = random.choice(_POOL, len(changed))
    text, ends = residues.tobytes(), np.add.reduceat(copies, starts[:-1]).cumsum()
    return [text[start:stop] for start, stop in pairwise([0, *ends.tolist()])]


@dataclass(frozen=True)
class Families:
    """Random ancestors, each with mutated subfamily founders, each with mutated members."""

    families: int = 8
    subfamilies: int = 3
    lengths: tuple[int, int] = (200, 260)  # of the ancestors
    subfamily_rate: float = 0.3  # substitutions per residue, from ancestor to founder
    member_rate: float = 0.05  # from founder to member
    seed: int = 0

    def proteins(self, count: int, draw: int = 0) -> Iterator[Protein]:
        """In random order. Each `draw` gives other members of the same families."""
        random = np.random.default_rng(self.seed)
        sizes = random.integers(*self.lengths, self.families, endpoint=True)
        ancestors = [random.choice(_POOL, size).tobytes() for size in sizes]
        copies = [ancestor for ancestor in ancestors for _ in range(self.subfamilies)]
        founders = _mutated(copies, self.subfamily_rate, random)
        random = np.random.default_rng([self.seed, draw + 1])
        for first in range(0, count, _AT_ONCE):
            picks = random.integers(0, len(founders), min(_AT_ONCE, count - first)).tolist()
            members = _mutated([founders[pick] for pick in picks], self.member_rate, random)
            for number, (pick, member) in enumerate(zip(picks, members, strict=True), first):
                family, subfamily = divmod(pick, self.subfamilies)
                yield Protein(
                    f"syn{draw}_{number}", f"F{family}", f"F{family}.{subfamily}", member.decode()
                )

    def write(self, fasta: Path, count: int, labels: Path | None = None, draw: int = 0) -> None:
        """A FASTA file, and if asked a table of `id`, `family` and `subfamily`."""
        with ExitStack() as stack:
            records = stack.enter_context(fasta.open("w"))
            table = stack.enter_context(labels.open("w")) if labels else None
            if table:
                table.write("id\tfamily\tsubfamily\n")
            for name, family, subfamily, residues in self.proteins(count, draw):
                records.write(f">{name} synthetic {subfamily}\n{residues}\n")
                if table:
                    table.write(f"{name}\t{family}\t{subfamily}\n")
