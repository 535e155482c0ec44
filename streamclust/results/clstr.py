"""CD-HIT's .clstr: clusters by number, and their members in input order."""

from collections.abc import Iterable, Iterator

from streamclust.batch import Batch, Ragged
from streamclust.leaders.levels import INPUT, NUMBER, leader_field
from streamclust.leaders.stored import StoredClusters
from streamclust.measures.alphabet import COMPLEMENTS, bare_residues
from streamclust.results import tsv

_WORD, _DECISIVE = 11, 3


def _strand(record: str, leader: str) -> bytes:
    """The store keeps no strand, so the record's words vote on it."""
    lead, word = 0, min(_WORD, len(record))
    mirrored = leader.translate(COMPLEMENTS)[::-1]
    for at in range(len(record) - word + 1):
        lead += (record[at : at + word] in leader) - (record[at : at + word] in mirrored)
        if abs(lead) >= _DECISIVE * word:
            break
    return b"-/" if lead < 0 else b"+/"


def _entries(pieces: Iterable[Batch], level: int, is_dna: bool) -> Iterator[Batch]:
    """Takes records cluster by cluster, and gives each one's line, less its index."""
    unit, leader = b"nt" if is_dna else b"aa", ""
    for piece in pieces:
        fields, lines = piece.fields, []
        leads = (fields[NUMBER] == fields[leader_field(level)]).tolist()
        columns = (
            piece.ids(),
            bare_residues(piece.ragged["data"]).tolist(),
            fields[f"identity_{level}"].tolist(),
        )
        for name, residues, identity, is_leader in zip(*columns, leads, strict=True):
            letters = residues.decode().replace("U", "T") if is_dna else ""
            if is_leader:
                leader, match = letters, b"*"
            else:
                match = b"at %s%.2f%%" % (
                    _strand(letters, leader) if is_dna else b"",
                    100 * identity,
                )
            lines.append(b"%d%s, >%s... %s\n" % (len(residues), unit, name, match))
        order = {"leader": fields[leader_field(level)], INPUT: fields.get(INPUT, fields[NUMBER])}
        yield Batch(order, {"line": Ragged.of(lines)})


def clstr_text(
    store: StoredClusters, pieces: Iterable[Batch], level: int, first: int
) -> Iterator[bytes]:
    """`first` is the number of the first cluster among the records."""
    entries = _entries(pieces, level, store.manifest.parameters["alphabet"] == "dna")
    cluster, current, index = first, -1, 0
    for ordered in store.sorter.sort(entries, ["leader", INPUT], store.line):
        for piece in ordered.pieces(tsv.ROWS_AT_ONCE):
            text = []
            for leader, line in zip(
                piece.fields["leader"].tolist(), piece.ragged["line"].tolist(), strict=True
            ):
                if leader != current:
                    text.append(b">Cluster %d\n" % cluster)
                    cluster, current, index = cluster + 1, leader, 0
                text.append(b"%d\t%s" % (index, line))
                index += 1
            yield b"".join(text)
