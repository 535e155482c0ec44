"""From what the caller names to sequences or rows."""

import os
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from streamclust.api.options import Inputs, Matching, RowOptions, flags_of
from streamclust.api.rows import RowInput, looks_like_fasta
from streamclust.api.sequences import SequenceInput, is_pyfaidx
from streamclust.errors import InputError, UsageError
from streamclust.readers.held_sequences import HeldSequences, is_sequence
from streamclust.readers.matrices.formats import Given, Origin
from streamclust.readers.source import Source

Input = SequenceInput | RowInput


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _is_opened(item: Any) -> bool:
    """A matrix in memory, or an HDF5 or Zarr array or group."""
    return hasattr(item, "shape") or hasattr(item, "require_group")


def _origin(item: Any, encoding: str | None) -> Origin:
    if isinstance(item, HeldSequences):
        return item
    if is_pyfaidx(item):
        return Source(item.filename, encoding, item.faidx.indexname)
    if _is_path(item):
        return Path(item) if os.path.isdir(item) else Source(item, encoding)
    if not _is_opened(item):
        raise TypeError(
            f"an input is a path, or a matrix such as a NumPy array, not {type(item).__name__}"
        )
    return Given(item)


def _items(inputs: Any) -> list[Any]:
    if _is_path(inputs) or is_pyfaidx(inputs):
        return [inputs]
    is_text = getattr(inputs, "ndim", 0) == 1 and inputs.dtype.kind in "OUT"
    if _is_opened(inputs) and not is_text:
        return [inputs]
    if isinstance(inputs, Mapping):
        return [HeldSequences(inputs)]
    rest = iter(inputs)
    if (first := next(rest, None)) is None:
        raise UsageError("name at least one input")
    if is_text or is_sequence(first):
        return [HeldSequences(inputs if hasattr(inputs, "__len__") else chain([first], rest))]
    return [first, *rest]


def input_of(inputs: Inputs, options: Mapping[str, Any], measure: str | None) -> Input:
    """With no `measure` to tell, the first input's content does."""
    items = _items(inputs)
    origins = [_origin(item, options.get("encoding")) for item in items]
    if measure == "distance" or (measure is None and not looks_like_fasta(origins[0])):
        # Every search of rows is exact, so asking for that is no mistake.
        harmless = {"search"} if options.get("search") == "exact" else set()
        names = sorted(Matching.__annotations__.keys() - harmless)
        _refuse(options, (*names, "ids"), "sequences, not matrices")
        return RowInput(origins, options)
    _refuse(options, tuple(RowOptions.__annotations__), "matrices, not sequences")
    sources = [origin for origin in origins if isinstance(origin, Source)]
    for origin in origins:
        if isinstance(origin, Path):
            raise InputError(f"{origin} is a folder; name the files in it")
        if isinstance(origin, Given):
            raise UsageError("an array is compared by distance")
    return SequenceInput(items, sources, options)


def _refuse(options: Mapping[str, Any], names: tuple[str, ...], purpose: str) -> None:
    for name in names:
        if options.get(name) is not None and options[name] is not False:
            raise UsageError(f"{flags_of({name: True})[0]} is for {purpose}")
