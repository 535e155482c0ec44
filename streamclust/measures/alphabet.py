"""Letters, and the scores between them."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from scoring_matrices import ScoringMatrix

from streamclust.arrays import Array
from streamclust.batch import Ragged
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
_A, _UPPER_CASE = ord("A"), 0xDF
COMPLEMENTS = str.maketrans("ACGTUMRWSYKVHDBN", "TGCAAKYWSRMBDHVN")


def bare(residues: bytes) -> bytes:
    """As they are compared: in upper case, without gaps and final stops."""
    return residues.upper().translate(None, _GAPS).rstrip(b"*")


def bare_residues(residues: Ragged) -> Ragged:
    if residues.values.min(initial=_A) < _A:  # a gap or a stop
        return Ragged.of(list(map(bare, residues.tolist())))
    return Ragged(residues.values & _UPPER_CASE, residues.offsets)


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

    def encode(self, letters: Array) -> Array:
        """The codes of bare residues."""
        codes: Array = np.minimum(letters - np.uint8(_A), LETTERS.index("*"))
        if self.alphabet == "dna":
            codes[codes == LETTERS.index("U")] = LETTERS.index("T")
        return codes

    @cached_property
    def complement_of_code(self) -> Array:
        return self.encode(np.frombuffer(LETTERS.translate(COMPLEMENTS).encode(), np.uint8))
