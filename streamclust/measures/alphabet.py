"""Letters, and the scores between them."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from scoring_matrices import ScoringMatrix

from streamclust.batch import Array, Ragged
from streamclust.errors import UsageError
from streamclust.runtime.sizes import KIB

ALPHABETS = ("protein", "dna")

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*"  # a residue's code is its place here

_DEFAULTS = {
    ("protein", "score"): ("PAM250", 12, 2),
    ("protein", "identity"): ("BLOSUM62", 12, 1),
    ("dna", "score"): ("NUC.4.4", 16, 4),
    ("dna", "identity"): ("NUC.4.4", 16, 4),
}
_GAPS = b"-."
COMPLEMENTS = str.maketrans("ACGTUMRWSYKVHDBN", "TGCAAKYWSRMBDHVN")


def _has_marks(text: bytes) -> bool:
    return any(mark in text for mark in b"*" + _GAPS)


def bare(residues: bytes) -> bytes:
    """As they are compared: in upper case, without gaps and final stops."""
    return residues.upper().translate(None, _GAPS).rstrip(b"*")


def bare_residues(residues: Ragged) -> list[bytes]:
    is_bare = residues.values.min(initial=65) >= ord("A") and residues.values.max(
        initial=65
    ) <= ord("Z")
    return residues.tolist() if is_bare else list(map(bare, residues.tolist()))


def judge_alphabet(residues: bytes) -> str:
    letters = residues.translate(None, _GAPS)[: 64 * KIB].upper()
    return "dna" if len(letters.translate(None, b"ACGTUN")) * 10 < len(letters) else "protein"


def _known_matrix(name: str) -> ScoringMatrix:
    if name not in ScoringMatrix.BUILTIN_MATRICES:
        similar = difflib.get_close_matches(name, ScoringMatrix.BUILTIN_MATRICES)
        examples = ", ".join(similar or ["PAM250", "BLOSUM62"])
        raise UsageError(f"--scoring-matrix {name} is unknown; try {examples}")
    matrix = ScoringMatrix.from_name(name)
    if not matrix.is_integer():
        raise UsageError(f"--scoring-matrix {name} has fractional scores; choose an integer one")
    return matrix


@dataclass(frozen=True)
class ScoringScheme:
    """A gap of length k costs gap_open + (k - 1) * gap_extend."""

    alphabet: str
    scoring_matrix: str
    gap_open: int
    gap_extend: int

    @staticmethod
    def of(
        alphabet: str,
        matrix: str | None,
        gap_open: int | None,
        gap_extend: int | None,
        measure: str = "score",
    ) -> "ScoringScheme":
        usual_matrix, usual_open, usual_extend = _DEFAULTS[alphabet, measure]
        matrix = (matrix or usual_matrix).upper()
        gap_open = usual_open if gap_open is None else gap_open
        gap_extend = usual_extend if gap_extend is None else gap_extend
        whole = isinstance(gap_open, Integral) and isinstance(gap_extend, Integral)
        if not (whole and 1 <= gap_extend < gap_open <= 10_000 and gap_extend <= 100):
            raise UsageError(
                f"gap costs {gap_open}/{gap_extend} will not do: --gap-extend is a whole number "
                "from 1 to 100, and --gap-open a larger one up to 10,000 (BLAST's 11/1 is 12/1)"
            )
        if ("L" in _known_matrix(matrix).alphabet) != (alphabet == "protein"):
            raise UsageError(
                f"--scoring-matrix {matrix} does not score {alphabet}, which the input is taken "
                "for; if that is wrong, pass --alphabet"
            )
        return ScoringScheme(alphabet, matrix, int(gap_open), int(gap_extend))

    @staticmethod
    def from_parameters(parameters: Mapping[str, Any]) -> "ScoringScheme":
        return ScoringScheme(*(parameters[field.name] for field in fields(ScoringScheme)))

    @property
    def strands(self) -> int:
        return 2 if self.alphabet == "dna" else 1

    @cached_property
    def matrix(self) -> ScoringMatrix:
        return ScoringMatrix.from_name(self.scoring_matrix)

    @cached_property
    def stand_ins(self) -> str:
        """For each code, the matrix's letter that scores for it."""
        known, unknown = self.matrix.alphabet.replace("*", ""), "N" if self.strands == 2 else "X"
        return "".join(letter if letter in known else unknown for letter in LETTERS)

    @cached_property
    def scores(self) -> Array:
        rows = [self.matrix.alphabet.index(letter) for letter in self.stand_ins]
        return np.array(self.matrix).astype(np.int64)[rows][:, rows]

    @cached_property
    def _code_of_byte(self) -> bytes:
        codes = {letter: code for code, letter in enumerate(LETTERS)}
        if self.alphabet == "dna":
            codes["U"] = codes["T"]
        return bytes(codes.get(chr(byte).upper(), 0) for byte in range(256))

    @cached_property
    def complement_of_code(self) -> bytes:
        return (
            LETTERS.translate(COMPLEMENTS).encode().translate(self._code_of_byte).ljust(256, b"\0")
        )

    def encode(self, residues: Ragged) -> tuple[bytes, Array]:
        """Codes and lengths for comparison."""
        text = residues.values.tobytes()
        if not _has_marks(text):
            return text.translate(self._code_of_byte), residues.lengths
        bare = bare_residues(residues)
        return b"".join(bare).translate(self._code_of_byte), np.array(list(map(len, bare)))
