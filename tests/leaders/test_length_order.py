import random

import numpy as np
import pytest

from streamclust.batch import Batch, Ragged
from streamclust.leaders.length_order import LengthOrder


@pytest.mark.parametrize("marks", ["", "a*-"])
def test_longest_first_then_by_residues_then_by_header(marks):
    generator, count = random.Random(0), 3000
    stems = ["".join(generator.choices("AJZ", k=size)) for size in (1, 7, 8, 15, 16, 17, 40) * 3]
    tails = (
        "".join(generator.choices(f"AJ{marks}", k=generator.randrange(3))) for _ in range(count)
    )
    sequences = [(generator.choice(stems) + tail).encode() for tail in tails]
    headers = [generator.choice([b"a", b"a b", b"ab", b"b"]) for _ in sequences]
    numbers = generator.sample(range(count), count)

    def key(row):
        residues = sequences[row].upper().replace(b"-", b"").rstrip(b"*")
        return -len(residues), residues, headers[row], numbers[row]

    columns = {"header": Ragged.of(headers), "data": Ragged.of(sequences)}
    records = Batch({"number": np.array(numbers)}, columns)
    assert LengthOrder().rows(records).tolist() == sorted(range(count), key=key)
