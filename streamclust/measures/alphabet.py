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

_DEFAULTS = {"protein": ("PAM250", 12, 2), "dna": ("NUC.4.4", 16, 4)}
_GAPS = b"-."
_COMPLEMENTS = str.maketrans("ACGTUMRWSYKVHDBN", "TGCAAKYWSRMBDHVN")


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
        alphabet: str, matrix: str | None, gap_open: int | None, gap_extend: int | None
    ) -> "ScoringScheme":
        usual_matrix, usual_open, usual_extend = _DEFAULTS[alphabet]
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

    @cached_property
    def matrix(self) -> ScoringMatrix:
        """Without the stop symbol, which is scored as an unknown residue."""
        matrix = ScoringMatrix.from_name(self.scoring_matrix)
        return matrix.shuffle(matrix.alphabet.replace("*", ""))

    @cached_property
    def scores(self) -> Array:
        return np.array(self.matrix).astype(np.int64)

    @cached_property
    def _code_of_byte(self) -> bytes:
        letters = self.matrix.alphabet
        codes = {letter: code for code, letter in enumerate(letters)}
        if self.alphabet == "dna":
            codes["U"] = codes["T"]
        unknown = codes["N" if self.alphabet == "dna" else "X"]
        return bytes(codes.get(chr(byte).upper(), unknown) for byte in range(256))

    @cached_property
    def complement_of_code(self) -> bytes:
        complements: bytes = self.matrix.alphabet.translate(_COMPLEMENTS).encode()
        return complements.translate(self._code_of_byte).ljust(256, b"\0")

    def encode(self, residues: Ragged) -> tuple[bytes, Array]:
        """Codes and lengths for comparison: without gaps and final stops."""
        text = residues.values.tobytes()
        if not any(mark in text for mark in b"*" + _GAPS):
            return text.translate(self._code_of_byte), residues.lengths
        bare = [item.translate(None, _GAPS).rstrip(b"*") for item in residues.tolist()]
        return b"".join(bare).translate(self._code_of_byte), np.array(list(map(len, bare)))
