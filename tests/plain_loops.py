"""The algorithms as plain loops over pyopal: the truth in tests, the baseline in benchmarks.

Nothing here uses streamclust.
"""

import re
from pathlib import Path

import pyopal


def read_fasta(path):
    """(ID, residues) pairs of a clean file."""
    records = [record.split("\n") for record in ("\n" + Path(path).read_text()).split("\n>")[1:]]
    return [(header.split()[0], "".join(lines)) for header, *lines in records]


class Scorer:
    def __init__(self, matrix="PAM250", gap_open=12, gap_extend=2):
        self.aligner = pyopal.Aligner(matrix, gap_open=gap_open, gap_extend=gap_extend)
        self.letters = self.aligner.scoring_matrix.alphabet
        self._unknown = re.compile(f"[^{self.letters.replace('*', '')}]")
        self.comparisons = self.cells = 0

    def clean(self, residues):
        return self._unknown.sub("X", residues.upper())

    def database(self, sequences=()):
        return pyopal.Database(sequences, self.letters)

    def scores(self, query, database):
        return [hit.score for hit in self.aligner.align(query, database, overflow="simple")]

    def nearest(self, query, database):
        """The first best index, and its score."""
        self.comparisons += len(database)
        self.cells += len(query) * database.total_length
        scores = self.scores(query, database)
        return scores.index(max(scores)), max(scores)


def leader(sequences, members, threshold, scorer):
    """{member: (leader, score)} for one group of record numbers."""
    leaders, database, placed = [], scorer.database(), {}
    for member in members:
        if leaders:
            index, score = scorer.nearest(sequences[member], database)
            if score > threshold:
                placed[member] = leaders[index], score
                continue
        leaders.append(member)
        database.append(sequences[member])
        [own] = scorer.scores(sequences[member], scorer.database([sequences[member]]))
        placed[member] = member, own
    return placed


def clusters_of(placed):
    clusters = {}
    for member in sorted(placed):
        clusters.setdefault(placed[member][0], []).append(member)
    return clusters


def leaders_subleaders(records, thresholds, scorer):
    """One {record: (leader, score)} per level."""
    sequences = [scorer.clean(residues) for _, residues in records]
    groups, levels = [range(len(records))], []
    for threshold in thresholds:
        placed = {}
        for group in groups:
            placed |= leader(sequences, group, threshold, scorer)
        levels.append(placed)
        groups = clusters_of(placed).values()
    return levels


def clusters_tsv(records, levels):
    rows = [["id"], *([name] for name, _ in records)]
    for level, placed in enumerate(levels, 1):
        ranks = {number: rank for rank, number in enumerate(sorted(clusters_of(placed)))}
        rows[0] += [f"cluster_{level}", f"leader_{level}", f"score_{level}"]
        for record, (number, score) in placed.items():
            rows[record + 1] += [str(ranks[number]), records[number][0], str(score)]
    return "".join("\t".join(row) + "\n" for row in rows)


def expected_table(fasta, thresholds, scorer=None):
    records = read_fasta(fasta)
    return clusters_tsv(records, leaders_subleaders(records, thresholds, scorer or Scorer()))


class Classifier:
    """The five methods over the result of `leaders_subleaders`."""

    def __init__(self, records, levels, scorer):
        self._scorer, self._levels = scorer, levels
        self._sequences = [scorer.clean(residues) for _, residues in records]
        self._members = [{None: range(len(records))}, *map(clusters_of, levels)]
        self._databases = {}

    def _nearest(self, query, level, cluster, only_leaders):
        key = level, cluster, only_leaders
        if key not in self._databases:
            numbers = self._members[level][cluster]
            if only_leaders:
                numbers = [n for n in numbers if self._levels[level][n][0] == n]
            self._databases[key] = (
                numbers,
                self._scorer.database(self._sequences[n] for n in numbers),
            )
        numbers, database = self._databases[key]
        index, score = self._scorer.nearest(query, database)
        return numbers[index], score

    def classify(self, residues, method):
        """The nearest training record's number, and its score."""
        query, nearest = self._scorer.clean(residues), None
        depth = {"nnc": 0, "leader": 1, "subleader": len(self._levels)}[method.split("-")[0]]
        for level in range(depth):
            nearest, score = self._nearest(query, level, nearest, only_leaders=True)
        if method == "nnc" or method.endswith("members"):
            nearest, score = self._nearest(query, depth, nearest, only_leaders=False)
        return nearest, score


def split(records):
    """Three quarters to train on, and a quarter to test."""
    return [record for n, record in enumerate(records) if n % 4 != 3], records[3::4]
