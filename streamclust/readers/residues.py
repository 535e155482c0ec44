"""What counts as a record's residues when its lines hold more than letters."""

import re

_COMMENT = re.compile(r"^[^\S\n]*(?:[;#!].*|//[^\S\n]*)$", re.M)
_POSITION = re.compile(r"(?<!\S)\d+|(?<=[A-Za-z]{10})\d+$", re.M)
_BLANK = re.compile(r"[\s\u200b\x1a]+")
_SPACED_LINE = re.compile(r"^.*?[A-Za-z][^\S\n]+[A-Za-z].*$", re.M)
_FOREIGN = re.compile(r"[^A-Za-z*.\-]")
MARKS = b"*.-"


class UnusableRecordError(Exception):
    """The message is the reason that rejected.tsv gives."""


def _is_prose(line: str, record: str) -> bool:
    """Spaced residues come in even groups or one case, and J, O and U are rare among them."""
    *widths, last = map(len, line.split())
    rare = sum(map(line.upper().count, "JOU"))
    if rare >= 2 and rare * 12 >= len(line):
        return True
    uneven = len(set(widths)) > 1 or last > widths[0]
    return uneven and not line.isupper() and (rare > 0 or not record.islower())


def residues_of(body: bytes) -> bytes:
    """The letters, gaps and stops as given, without comments, blanks and position numbers."""
    joined = body.replace(b"\n", b"")
    if joined.translate(None, MARKS).isalpha():
        return joined
    text = _POSITION.sub("", _COMMENT.sub("", body.decode()))
    residues = _BLANK.sub("", text)
    if foreign := _FOREIGN.search(residues):
        raise UnusableRecordError(f"{foreign[0]!r} is not a residue")
    for line in _SPACED_LINE.finditer(text):
        if _is_prose(line[0], text):
            raise UnusableRecordError(f"text among the residues: {line[0].strip()[:40]!r}")
    if not residues.strip(MARKS.decode()):
        raise UnusableRecordError("no residues")
    return residues.encode()
