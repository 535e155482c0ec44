"""Telling a matrix's format by its content, and laying it out as the user asked."""

import codecs
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from streamclust.errors import InputError, UsageError
from streamclust.readers.matrices import array_files, market
from streamclust.readers.matrices.containers import find_matrix
from streamclust.readers.matrices.matrix import Matrix, Reading, find_columns
from streamclust.readers.matrices.objects import in_memory
from streamclust.readers.matrices.slabs import read_stored
from streamclust.readers.matrices.tables import read_table
from streamclust.readers.matrices.transposing import transposed
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line

_NOT_READ = {
    b"PK\x03\x04": "an .xlsx, .npz or zip file; save the sheet as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an .xls file; save the sheet as CSV",
    b"PAR1": "Parquet; save it as CSV or .npy",
    b"X\n\x00\x00": "an R object; save it with write.csv",
}


@dataclass(frozen=True)
class Given:
    """An array or a group that the caller has opened."""

    node: Any
    name: str = "the array"


Origin = Source | Path | Given  # a Path is a folder


def open_matrix(origin: Origin, reading: Reading) -> Matrix:
    if isinstance(origin, Given):
        return _from_container(origin.node, origin.name, reading, None)
    if isinstance(origin, Path):
        return _from_folder(origin, reading)
    head, name = origin.head(), origin.name
    for magic, kind in _NOT_READ.items():
        if head.startswith(magic):
            raise InputError(f"{name} looks like {kind}")
    if array_files.is_binary(head):
        file, line = array_files.seekable(origin, head[:8], reading)
        with array_files.blaming_damage(name):
            is_npy = head.startswith(array_files.NPY_MAGIC)
            root = (
                array_files.NpyArray(file, name) if is_npy else array_files.open_hdf5(file, reading)
            )
        return _from_container(root, name, reading, line)
    if head.removeprefix(codecs.BOM_UTF8).lower().startswith(market.MAGIC):
        return _arranged(market.read_market(origin, reading), reading)
    matrix = read_table(origin, reading)
    return transposed(matrix, reading) if reading.layout.transpose else matrix


def _from_folder(folder: Path, reading: Reading) -> Matrix:
    if array_files.is_zarr(folder):
        with array_files.blaming_damage(str(folder)):
            root = array_files.open_zarr(folder, reading.line)
        return _from_container(root, str(folder), reading, reading.line)
    if path := market.matrix_in(folder):
        return open_matrix(Source(path, reading.encoding), reading)
    raise InputError(f"{folder} is a folder, but not Zarr or a 10x matrix; name the files in it")


def _from_container(root: Any, name: str, reading: Reading, line: Line | None) -> Matrix:
    layout = reading.layout
    with array_files.blaming_damage(name):
        held = in_memory(root, layout.dataset, name)
        stored, kinds = (held, []) if held else find_matrix(root, layout.dataset, name)
        if layout.transpose and not layout.columns and len(set(kinds)) < 2:
            stored, kinds = stored.flip(), []
            reading = replace(reading, layout=replace(layout, transpose=False))
        matrix = read_stored(stored, name, reading, line)
    if (shortfall := matrix.memory - reading.cap.free()) > 0:
        raise reading.cap.refusal(shortfall, f"the chunks of {name}")
    return _arranged(market.only_genes(matrix, kinds), reading)


def _arranged(matrix: Matrix, reading: Reading) -> Matrix:
    """For all formats but tables. A later input or a query may differ in format from the first."""
    layout = reading.layout
    for_tables = {
        "--na-values": layout.na_values,
        "--skip-rows": layout.skip_rows,
        "--id-column": layout.id_column,
    }
    if not reading.expected and (option := next(filter(for_tables.get, for_tables), None)):
        raise UsageError(f"{option} is for tables of text, which {matrix.name} is not")
    if layout.columns:
        matrix = matrix.taking(
            find_columns(layout.columns, matrix.columns.names, matrix.name, "--columns")
        )
    return transposed(matrix, reading) if layout.transpose else matrix
