"""Tables that say where their data is: GEO series matrices and GCT."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamclust.errors import InputError

Lines = Iterator[tuple[int, str]]

_GEO_START = re.compile(r'"?(![Ss]eries_|!Sample_)')
_GCT_VERSION = re.compile(r'"?#1\.([23])\W*$')
_OTHER_FORMATS = {
    "FASTA": re.compile(r"\s*>.*\n[A-Za-z*-]{2,}\s*$", re.M),
    "FASTQ": re.compile(r"@.*\n[A-Za-z.]+\n\+"),
    "HTML or XML": re.compile(r"\s*<[!?a-zA-Z]+[\s>]"),
    "JSON": re.compile(r'\s*(\{\s*"|\[\s*[\[{])'),
}


def refuse_other_formats(name: str, lines: Sequence[tuple[int, str]]) -> None:
    if not lines:
        raise InputError(f"{name} is empty")
    text = "\n".join(line[:1000] for _, line in lines[:4])
    for kind, pattern in _OTHER_FORMATS.items():
        if pattern.match(text):
            raise InputError(f"{name} looks like {kind}, not a matrix")


def is_geo(lines: Sequence[tuple[int, str]]) -> bool:
    return any(_GEO_START.match(line) for _, line in lines[:5])


def geo_table(name: str, lines: Lines) -> Lines:
    """The lines between the two marks."""
    if not any(line.lstrip('"').startswith("!series_matrix_table_begin") for _, line in lines):
        raise InputError(f"{name} is cut short: it has no !series_matrix_table_begin")
    for count, (number, line) in enumerate(lines):
        if line.lstrip('"').startswith("!series_matrix_table_end"):
            if count < 2:
                raise InputError(
                    f"{name} is a GEO series matrix with no rows; the values of a sequencing "
                    "series are in its supplementary files"
                )
            if extra := next((n for n, text in lines if _GEO_START.match(text)), None):
                raise InputError(
                    f"{name}, line {extra}: another series begins; give each its own file"
                )
            return
        yield number, line
    raise InputError(f"{name} is cut short: it has no !series_matrix_table_end")


class Gct(NamedTuple):
    header_at: int  # among the first lines
    rows: int
    columns: int
    annotation_columns: int
    annotation_rows: int


def gct_of(name: str, lines: Sequence[tuple[int, str]]) -> Gct | None:
    for at, (number, line) in enumerate(lines[:5]):
        if version := _GCT_VERSION.match(line):
            sizes = re.findall(r"\d+", lines[at + 1][1]) if lines[at + 2 :] else []
            sizes += ["1", "0"] * (version[1] == "2")
            if len(sizes) != 4:
                raise InputError(f"{name}, line {number + 1}: a GCT file has its sizes here")
            return Gct(at + 2, *map(int, sizes))
    return None
