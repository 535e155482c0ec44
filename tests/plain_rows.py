"""Distances, leaders on rows and the genetic k-means, stated as plainly as NumPy allows."""

import math

import numpy as np

MASK = 2**64 - 1


def blobs(rows, columns, centres=6, seed=0, spread=0.4):
    random = np.random.default_rng(seed)
    middles = random.normal(size=(centres, columns))
    return middles[random.integers(centres, size=rows)] + spread * random.normal(
        size=(rows, columns)
    )


def counts(rows, columns, seed=0):
    """Mostly sparse rows of a few kinds, among them empty and full ones."""
    random = np.random.default_rng(seed)
    rates = random.lognormal(-3.2, 1.2, (4, columns))[random.integers(4, size=rows)]
    return random.poisson(rates * random.choice([0, 1, 1, 1, 1, 40], (rows, 1))).astype(float)


def squares_between(rows, points):
    """Summed from the first column to the last."""
    total = np.zeros((len(rows), len(points)))
    for column in range(rows.shape[1]):
        total += (rows[:, None, column].astype(float) - points[None, :, column]) ** 2
    return total


def distances(rows, points, metric="euclidean"):
    if metric == "euclidean":
        return np.sqrt(squares_between(rows, points))
    if metric == "correlation":
        rows, points = (each - each.mean(axis=1, keepdims=True) for each in (rows, points))
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(points, axis=1))
    return 1 - rows @ points.T / lengths


def leaders_of(table, thresholds):
    """Per level, each row's leader, from a table of distances."""
    parents, levels = np.zeros(len(table), int), []
    for threshold in thresholds:
        leaders, found = {}, []
        for row, parent in enumerate(parents):
            earlier = leaders.setdefault(parent, [])
            nearest = earlier[table[row, earlier].argmin()] if earlier else row
            if not earlier or table[row, nearest] > threshold:
                earlier.append(nearest := row)
            found.append(nearest)
        levels.append(parents := np.array(found))
    return levels


def centroids(rows, labels, k):
    """NaN for an empty cluster."""
    empty = np.full(rows.shape[1], np.nan)
    return np.array([rows[labels == c].mean(axis=0) if c in labels else empty for c in range(k)])


def twcv(rows, labels):
    rows = rows.astype(float)
    return ((rows - centroids(rows, labels, labels.max() + 1)[labels]) ** 2).sum()


def by_first_row(labels):
    numbers = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels.tolist()]


def derive(key, counter):
    bits = (int(key) + (counter + 1) * 0x9E3779B97F4A7C15) & MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
    return bits ^ bits >> 31


def uniform(key, counter):
    return (derive(key, counter) >> 11) / 2**53


def random_string(count, k, seed, string):
    return np.array([int(k * uniform(derive(seed, string), row)) for row in range(count)])


def mutations(count, rate, seed, string):
    """The alleles that mutate, each with the random fraction that chooses its cluster."""
    for stretch, start in enumerate(range(0, count, 4096)):
        key, row = derive(derive(seed, string), stretch), start - 1
        for draw in range(0, 8192, 2):
            row += 1 + (int(math.log1p(-uniform(key, draw)) / math.log1p(-rate)) if rate < 1 else 0)
            if row >= min(start + 4096, count):
                break
            yield row, uniform(key, draw + 1)


def mutated(rows, labels, k, rate, seed, string):
    apart, labels = np.nan_to_num(distances(rows, centroids(rows, labels, k))), labels.copy()
    for row, fraction in mutations(len(rows), rate, seed, string):
        wheel = np.cumsum(1.5 * apart[row].max() - apart[row] + 0.5)
        labels[row] = wheel.searchsorted(fraction * wheel[-1], "right")
    return labels


def stepped(rows, labels, k):
    return np.nanargmin(squares_between(rows, centroids(rows, labels, k)), axis=1)


def fitnesses(twcvs, legalities, largest):
    legal = [1.5 * largest - t for t, e in zip(twcvs, legalities, strict=True) if e == 1]
    return [
        1.5 * largest - t if e == 1 else e * min(legal, default=1)
        for t, e in zip(twcvs, legalities, strict=True)
    ]


def selected(fitness, fractions):
    """Which string each place holds next: its own if that was drawn, else a further draw."""
    drawn = sorted(np.cumsum(fitness).searchsorted(fractions * sum(fitness), "right").tolist())
    further = iter([string for at, string in enumerate(drawn) if string in drawn[:at]])
    return [place if place in drawn else next(further) for place in range(len(fitness))]


def genetic_kmeans(rows, k, size, generations, rate, seed):
    """The best legal string seen, and how many strings were illegal."""
    random, seen, largest, illegal = np.random.default_rng(seed), [], 0, 0
    key = random.integers(2**64, dtype=np.uint64)
    strings = [random_string(len(rows), k, key, string) for string in range(size)]
    for _ in range(generations + 1):
        twcvs, legalities = [twcv(rows, s) for s in strings], [len(set(s)) / k for s in strings]
        seen += [(t, s) for t, s, e in zip(twcvs, strings, legalities, strict=True) if e == 1]
        largest, illegal = max(largest, *twcvs), illegal + sum(e < 1 for e in legalities)
        places = selected(fitnesses(twcvs, legalities, largest), random.random(size))
        key = random.integers(2**64, dtype=np.uint64)
        strings = [
            stepped(rows, mutated(rows, strings[old], k, rate, key, new), k)
            for new, old in enumerate(places)
        ]
    return min(seen, key=lambda pair: pair[0])[1], illegal
