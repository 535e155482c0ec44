"""The seeds that suit a threshold. Lower identities get shorter words, and more of them."""

from dataclasses import dataclass, replace

import numpy as np

from streamclust.arrays import Array

REDUCED_PROTEIN = ("AST", "C", "DN", "EQ", "FY", "G", "H", "IV", "KR", "LM", "P", "W")


@dataclass(frozen=True)
class Seeding:
    shapes: tuple[str, ...]  # of the spaced words
    rate: float  # the share of them that is kept
    fewest: int  # short sequences keep a larger share, to have this many
    share: float  # of a record's seeds that a candidate must have
    places: int  # on a shortlist
    spread: int = 3  # a candidate needs the best one's seeds divided by this
    crowded: bool = False  # whether many leaders of one family share most of their seeds
    reduced: bool = True  # whether similar amino acids are one letter in those words
    short: int = 32  # records below this length are also found by plain words,
    short_word: int = 5  # of this many letters
    # The rest is for `kernels.banded.Banding`.
    band_word: int = 4
    band_growth: int = 16
    strictness: float = 0.72
    reach: int = 12
    margin: int = 6

    def seeds_in(self, lengths: Array) -> Array:
        """About the most seeds that records of these lengths have."""
        sampled = np.minimum(lengths, np.maximum(self.rate * lengths, self.fewest) * 1.1)
        counts: Array = len(self.shapes) * sampled + lengths * (lengths < self.short) + 1
        return counts


def _for_dna(seeding: Seeding, band_word: int = 8) -> Seeding:
    return replace(seeding, reduced=False, band_word=band_word, band_growth=4, reach=4, margin=12)


_DISTANT = Seeding(
    ("11101011", "1101100101", "110010010111", "1011000110011"),
    1,
    0,
    0,
    128,
    8,
    short=160,
    short_word=4,
    band_word=3,
    strictness=0.5,
    reach=8,
    margin=24,
)

# Below these, the finest seeds miss over 5% of the merges, so the default is an exact search.
LOWEST_SEEDED = {"protein": 0.4, "dna": 0.75}

# By the lowest identity that each serves. Near 1, the task is to rank a crowd of close relatives,
# so long words cover each residue several times.
_SEEDINGS = {
    "protein": {
        0.98: Seeding(("1" * 28,), 1 / 3, 32, 0.15, 12, crowded=True, reduced=False, short=56),
        0.94: Seeding(("1" * 16,), 1 / 5, 24, 0.15, 8, crowded=True, reduced=False, short=40),
        0.85: Seeding(("1" * 12,), 1 / 15, 20, 0.12, 4, crowded=True),
        0.65: Seeding(
            ("11011101111",), 1 / 4, 48, 0.03, 5, crowded=True, strictness=0.6, margin=10
        ),
        0.5: Seeding(
            ("110110111",),
            0.55,
            128,
            0.009,
            10,
            5,
            short=40,
            short_word=4,
            strictness=0.5,
            reach=16,
            margin=14,
        ),
        0.4: replace(_DISTANT, places=64),
        0.0: _DISTANT,
    },
    "dna": {
        0.965: _for_dna(
            Seeding(("1" * 32,), 1 / 6, 32, 0.08, 12, crowded=True, short=100, short_word=12)
        ),
        0.93: _for_dna(
            Seeding(("1" * 18,), 1 / 10, 24, 0.08, 6, crowded=True, short=60, short_word=11)
        ),
        0.85: _for_dna(
            Seeding(
                ("111011011101101111",),
                1 / 5,
                48,
                0.02,
                8,
                4,
                short=64,
                short_word=9,
                strictness=0.5,
            )
        ),
        0.0: _for_dna(
            Seeding(
                ("11011011011011011", "111010010100110111"),
                1 / 2,
                128,
                0,
                16,
                6,
                short=80,
                short_word=8,
                strictness=0.3,
            ),
            7,
        ),
    },
}


def seeding_for(alphabet: str, identity: float) -> Seeding:
    return next(seeding for lowest, seeding in _SEEDINGS[alphabet].items() if identity >= lowest)
