"""Tables that say where their data is: GEO series matrices and GCT."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from streamclust.errors import InputError

Lines = Iterator[tuple[int, str]]

_GEO_START = re.compile(r'"?(![Ss]eries_|!Sample_)')
_GCT_VERSION = re.compile(r'"?#1\.([23])\W*$')
_OTHER_FORMATS = {
    "FASTA": re.compile(r"(\s*[;#!].*\n)*\s*>.*\n[A-Za-z*-]{2,}\s*$", re.M),
    "FASTQ": re.compile(r"@.*\n[A-Za-z.]+\n\+"),
    "HTML or XML": re.compile(r"\s*<([!?]|html|table)", re.I),
    "JSON": re.compile(r'\s*(\{\s*"|\[\s*[\[{])'),
}


class Declared(NamedTuple):
    """By a format whose first line is the header."""

    annotation_columns: int | None  # after the IDs
    rows: int | None


def unwrapped(
    name: str, first: Sequence[tuple[int, str]], rest: Lines
) -> tuple[Lines, Declared | None]:
    """The lines of the table itself, going by the first few."""
    if not first:
        raise InputError(f"{name} is empty")
    text = "\n".join(line[:1000] for _, line in first)
    for kind, pattern in _OTHER_FORMATS.items():
        if pattern.match(text):
            raise InputError(f"{name} looks like {kind}, not a matrix")
    if any(_GEO_START.match(line) for _, line in first):
        return _geo_table(name, chain(first, rest)), Declared(0, None)
    for at, (number, line) in enumerate(first):
        if version := _GCT_VERSION.match(line):
            return _gct_table(name, number, version[1], chain(first[at + 1 :], rest))
    return chain(first, rest), None


def _geo_table(name: str, lines: Lines) -> Lines:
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


def _gct_table(name: str, number: int, version: str, lines: Lines) -> tuple[Lines, Declared]:
    sizes, header = re.findall("[0-9]{1,15}", next(lines, (0, ""))[1]), next(lines, None)
    sizes += ["1", "0"] * (version == "2")
    if len(sizes) != 4 or header is None:
        raise InputError(
            f"{name}, line {number + 1}: a GCT file has its sizes here, and then a header"
        )
    rows, _, annotation_columns, annotation_rows = map(int, sizes)
    return chain([header], islice(lines, annotation_rows, None)), Declared(annotation_columns, rows)
