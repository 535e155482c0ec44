"""Each quick operation against the slow, obvious one."""

import numpy as np
import pytest

from streamclust.arrays import among, distinct, gather, stable_order
from streamclust.batch import Batch, Ragged


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("longest", [1, 3, 70, 5000])
@pytest.mark.parametrize("count", [0, 5, 3000])
def test_gather(count, longest, dtype):
    random = np.random.default_rng(count + longest)
    values = random.integers(250, size=20_000).astype(dtype)
    lengths = random.integers(longest + 1, size=count)
    starts = random.integers(len(values) - lengths + 1)
    pieces = [values[start : start + length] for start, length in zip(starts, lengths, strict=True)]
    assert gather(values, starts, lengths).tolist() == [v for p in pieces for v in p.tolist()]


@pytest.mark.parametrize("count", [0, 1, 2, 1000])
@pytest.mark.parametrize("reach", [2, 1000, 2**52, 2**63 - 1])
def test_stable_order(count, reach):
    random = np.random.default_rng(count)
    keys = [random.integers(-reach, reach, count) for _ in range(2)]
    keys += [random.integers(3, size=count).astype(dtype) for dtype in (np.int32, np.float64)]
    for chosen in (keys, keys[::-1], keys[2:3], [np.sort(keys[0]), keys[2]]):
        assert stable_order(*chosen).tolist() == np.lexsort(chosen[::-1]).tolist()


@pytest.mark.parametrize("count", [0, 1, 300])
def test_distinct_and_among(count):
    values, probes = np.random.default_rng(0).integers(200, size=count), np.arange(-3, 205)
    assert distinct(values).tolist() == sorted(set(values.tolist()))
    assert among(probes, distinct(values)).tolist() == [n in values for n in probes]


@pytest.mark.parametrize("copies", [1, 100])
def test_an_id_is_the_first_word(copies):
    headers = [b"a b", b"whole", b"c\td e", b"f\x01g", "\u00e9\u00a0h i".encode(), b"last"] * copies
    ids = Batch({}, {"header": Ragged.of(headers)}).ids()
    assert ids == [header.split()[0] for header in headers]
