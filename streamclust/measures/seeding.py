"""The seeds that suit a threshold. Lower identities get shorter words, and more of them."""

from typing import NamedTuple

import numpy as np

from streamclust.batch import Array


class Seeding(NamedTuple):
    shapes: tuple[str, ...]  # of the spaced words
    rate: float  # the share of them that is kept
    fewest: int  # short sequences keep a larger share, to have this many
    short: int  # records below this length are also found by plain words,
    short_word: int  # of this many letters
    share: float  # of a record's seeds that a candidate must have
    places: int  # on a shortlist
    spread: int  # a candidate needs the best one's seeds divided by this
    band_word: int
    reach: int
    margin: int

    def count(self, lengths: Array) -> Array:
        """About the most seeds that records of these lengths have."""
        sampled = np.minimum(lengths, np.maximum(self.rate * lengths, self.fewest) * 1.1)
        counts: Array = len(self.shapes) * sampled + lengths * (lengths < self.short) + 1
        return counts


REDUCED_PROTEIN = ("AST", "C", "DN", "EQ", "FY", "G", "H", "IV", "KR", "LM", "P", "W")

# By the lowest identity that each serves.
_SEEDINGS = {
    "protein": {
        0.85: Seeding(("1111111111",), 1 / 10, 20, 32, 5, 0.10, 4, 3, 4, 12, 6),
        0.65: Seeding(("11011101111",), 1 / 4, 48, 32, 5, 0.02, 6, 4, 4, 12, 10),
        0.45: Seeding(("1101101111",), 2 / 3, 128, 40, 4, 0.0, 10, 5, 4, 16, 14),
        0.0: Seeding(("11011011", "1110010111"), 1, 0, 40, 4, 0.0, 24, 8, 3, 8, 20),
    },
    "dna": {
        0.93: Seeding(("1" * 18,), 1 / 10, 24, 48, 11, 0.08, 6, 3, 8, 4, 8),
        0.85: Seeding(("111011011101101111",), 1 / 5, 48, 64, 9, 0.02, 8, 4, 8, 4, 12),
        0.0: Seeding(
            ("11011011011011011", "111010010100110111"), 1 / 2, 128, 80, 8, 0.0, 16, 6, 7, 4, 16
        ),
    },
}


def seeding_for(alphabet: str, identity: float) -> Seeding:
    return next(seeding for lowest, seeding in _SEEDINGS[alphabet].items() if identity >= lowest)
