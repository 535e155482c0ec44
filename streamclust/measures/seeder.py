"""Making sequences' seeds, and the bands that go with them, for one level of identity."""

import numpy as np

from streamclust.arrays import Array
from streamclust.batch import Ragged
from streamclust.measures.aligner import Aligner
from streamclust.measures.alphabet import LETTERS
from streamclust.measures.kernels import seeds as seed_kernels
from streamclust.measures.kernels.banded import Banding
from streamclust.measures.kernels.seeds import OWN_WORDS, SeedShapes
from streamclust.measures.kernels.smith_waterman import sequences_of
from streamclust.measures.measure import Side
from streamclust.measures.seeding import REDUCED_PROTEIN, seeding_for
from streamclust.measures.sequences import SequenceMeasure
from streamclust.runtime.memory import Needs
from streamclust.runtime.sizes import MIB

_BYTES_PER_SEED, _BYTES_PER_SLOT = 17, 24
_NO_BLOOM = np.zeros(1, np.uint64)


class Seeder:
    def __init__(
        self, measure: SequenceMeasure, aligner: Aligner, identity: float, longest: int
    ) -> None:
        self.measure, self.aligner = measure, aligner
        self.seeding = seeding = seeding_for(measure.scheme.alphabet, identity)
        reduced = np.arange(len(LETTERS), dtype=np.int32)
        for letters in REDUCED_PROTEIN if seeding.reduced else ():
            reduced[[LETTERS.index(letter) for letter in letters]] = LETTERS.index(letters[0])
        shapes = np.array([int(shape[::-1], 2) for shape in seeding.shapes])
        short = seeding.short, seeding.short_word
        self._shapes = SeedShapes(reduced, shapes, float(seeding.rate), seeding.fewest, *short)
        strictness = seeding.strictness * aligner.comparison.by_identity  # a score may be local
        band = seeding.band_word, seeding.band_growth, identity, strictness
        self.banding = Banding(*band, seeding.reach, seeding.margin)
        self.needs = aligner.needs + Needs(fixed=32 * longest, per_thread=3 * MIB)

    def working_memory(self, lengths: Array) -> Array:
        seeds, slots = self.seeding.seeds_in(lengths), self.seeding.places
        per_strand: Array = lengths + _BYTES_PER_SEED * seeds + _BYTES_PER_SLOT * slots
        return self.measure.strands * per_strand

    def seeds(self, side: Side, word_lengths: int = OWN_WORDS, bloom: Array = _NO_BLOOM) -> Ragged:
        kinds = len(self.seeding.shapes) + max(word_lengths.bit_count(), 1)
        seeds = np.empty(kinds * int(side.lengths.sum()) + 2 * len(side), np.uint32)
        offsets = np.empty(len(side) + 1, np.int64)
        distinct = np.empty(4 * kinds * side.longest + 16, np.int64)
        letters, hashes = np.empty((2, side.longest + 128), np.int32)
        arrays = letters, hashes, distinct, seeds, offsets
        seed_kernels.make_seeds(self._shapes, sequences_of(side), word_lengths, bloom, *arrays)
        return Ragged(seeds[: offsets[-1]].copy(), offsets)

    def repeats(self, records: Side) -> Array:
        """Which records equal the one before them."""
        marks = np.zeros(len(records), bool)
        if self.measure.name == "identity":  # a score against a copy can fail
            seed_kernels.mark_repeats(sequences_of(records), records.groups, marks)
        return marks
