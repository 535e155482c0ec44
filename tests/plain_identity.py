"""Clustering by identity, stated as plainly as possible. Nothing here uses streamclust."""

from fractions import Fraction
from functools import cache

from scoring_matrices import ScoringMatrix

NOTHING, IMPOSSIBLE = (0, 0, 0), (-(10**9), 0, 0)


@cache
def _score(matrix, a, b):
    table = ScoringMatrix.from_name(matrix)
    return int(table[tuple(letter if letter in table.alphabet else "X" for letter in (a, b))])


@cache
def align(record, other, matrix="BLOSUM62", gap_open=12, gap_extend=1):
    """The largest (score, identities, span of the longer sequence) over all local alignments."""
    along = int(len(other) >= len(record))

    def gap(h, e, span):
        return max((h[0] - gap_open, h[1], h[2] + span), (e[0] - gap_extend, e[1], e[2] + span))

    above, down, best = [NOTHING] * (len(other) + 1), [IMPOSSIBLE] * (len(other) + 1), NOTHING
    for a in record:
        row, right = [NOTHING], IMPOSSIBLE
        for j, b in enumerate(other, 1):
            right, down[j] = gap(row[-1], right, along), gap(above[j], down[j], 1 - along)
            score, same, span = above[j - 1]
            row.append(
                max(
                    (score + _score(matrix, a, b), same + (a == b), span + 1),
                    right,
                    down[j],
                    NOTHING,
                )
            )
        above, best = row, max(best, *row)
    return best


def identity(record, other, coverage=0, min_score=80):
    """A fraction, or None if the pair misses the least score or the coverage."""
    if record == other:
        return Fraction(1)
    score, same, span = align(record, other)
    share = Fraction(same, len(record))
    covered = Fraction(span, max(len(record), len(other))) >= Fraction(str(coverage))
    return share if covered and (share >= Fraction(7, 10) or score >= min_score) else None


def clusters_tsv(records, thresholds, order="length", **conditions):
    arrival = list(range(len(records)))
    if order == "length":
        arrival.sort(key=lambda n: (-len(records[n][1]), records[n][1], records[n][0]))
    rows, parents = [["id"], *([name] for name, _ in records)], dict.fromkeys(arrival)
    for level, threshold in enumerate(thresholds, 1):
        rows[0] += [f"cluster_{level}", f"leader_{level}", f"identity_{level}"]
        leaders, placed = [], {}
        for n in arrival:
            rivals = [leader for leader in leaders if parents[leader] == parents[n]]
            shares = [identity(records[n][1], records[r][1], **conditions) or 0 for r in rivals]
            if max(shares, default=0) >= Fraction(str(threshold)):
                placed[n], share = rivals[shares.index(max(shares))], max(shares)
            else:
                placed[n], share = n, 1
                leaders.append(n)
            rows[n + 1] += [
                str(leaders.index(placed[n])),
                records[placed[n]][0],
                repr(float(share)),
            ]
        parents = placed
    return "".join("\t".join(row) + "\n" for row in rows)
