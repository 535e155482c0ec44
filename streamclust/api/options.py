"""Options that several commands share, and their checks."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias, TypedDict, TypeVar

from streamclust.errors import UsageError
from streamclust.runtime.files import PathLike
from streamclust.runtime.sizes import KIB, MIB, parse_size

Size: TypeAlias = str | int
# In place of a path: a pyfaidx.Fasta, or a NumPy, h5py or Zarr array.
Inputs: TypeAlias = PathLike | Iterable[Any]
Thresholds: TypeAlias = float | str | Sequence[float]

Given = TypeVar("Given")

DEFAULT_BLOCK_SIZE = 64 * KIB


class Running(TypedDict, total=False):
    """How a command runs. None of these changes its result."""

    memory: Size | None
    threads: int | None
    engine: str
    progress: bool
    stats: PathLike | None


class Resources(Running, total=False):
    buffer: Size | None


class Distributing(TypedDict, total=False):
    scheduler: str | None
    client: Any  # a distributed.Client, in place of its scheduler's address


class Storing(Resources, Distributing, total=False):
    keep: str
    store_format: str | None
    block_size: Size | None
    force: bool


class LayoutOptions(TypedDict, total=False):
    """Where a matrix's values are."""

    columns: str | Sequence[str | int] | None
    id_column: str | int | None
    header: bool | None
    skip_rows: int | None
    na_values: str | Sequence[str | float] | None
    decimal: str | None
    dataset: str | None
    transpose: bool | None
    missing: str | None


class Transforming(TypedDict, total=False):
    normalize_total: bool
    log2: bool
    log1p: bool
    standardize: bool


class RowOptions(LayoutOptions, Transforming, total=False):
    metric: str | None


class Scoring(TypedDict, total=False):
    """How sequences are compared."""

    alphabet: str | None
    scoring_matrix: str | None
    gap_open: int | None
    gap_extend: int | None


class Matching(Scoring, total=False):
    """Which pairs are compared, and what an identity must also meet."""

    search: str | None
    coverage: float | None
    min_score: int | None


class ReadingOptions(TypedDict, total=False):
    """How the input is read."""

    encoding: str | None
    ids: PathLike | Iterable[str] | None


class Labelling(TypedDict, total=False):
    labels: PathLike | None
    truth: PathLike | None
    label_column: str | None
    label_encoding: str | None  # if it is not that of the sequences


def check_keywords(options: Mapping[str, object], declared: type) -> None:
    """Python lets any name into **options."""
    if unknown := options.keys() - declared.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def check_choice(value: str | None, choices: Collection[str], option: str) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


def flags_of(options: Mapping[str, object]) -> list[str]:
    """Keywords as they are typed on the command line."""
    flags = []
    for name, value in options.items():
        flag = f"{'-' * min(len(name), 2)}{name.replace('_', '-')}"
        if isinstance(value, list | tuple):
            flags += [
                flag,
                ",".join(f"{v:.15g}" if isinstance(v, float) else str(v) for v in value),
            ]
        elif isinstance(value, float):
            flags += [flag, f"{value:.15g}"]
        elif value is not None and value is not False:
            flags += [flag] if value is True else [flag, str(value)]
    return flags


def optional_size(size: Size | None, option: str) -> int | None:
    return None if size is None else parse_size(size, option)


def block_size_of(size: Size | None) -> int | None:
    parsed = optional_size(size, "--block-size")
    if parsed is not None and not 256 <= parsed <= 64 * MIB:
        raise UsageError(f"--block-size must be from 256B to 64M, not {size}")
    return parsed


def _numbers(given: Thresholds) -> list[float]:
    items: Any = given.split(",") if isinstance(given, str) else given
    items = [items] if isinstance(items, Real) else items
    try:
        return [float(item) for item in items]
    except ValueError:
        return []


def thresholds_of(measure: str, given: Thresholds) -> list[float]:
    values = _numbers(given)
    if measure == "score" and not (values and all(0 <= value < math.inf for value in values)):
        raise UsageError(f"--score needs numbers from 0 up, as in --score 200,400, not {given!r}")
    if measure == "score" and 0 < values[0] < 1:
        raise UsageError(f"--score is an alignment score; for a share, use --identity {given}")
    if measure == "identity" and not (values and all(0 < value <= 1 for value in values)):
        percentages = values and all(1 < value <= 100 for value in values)
        example = " ".join(flags_of({measure: [v / 100 for v in values] if percentages else [0.9]}))
        raise UsageError(
            f"--identity needs fractions above 0 and up to 1, as in {example}, not {given!r}"
        )
    if measure == "distance" and not (values and all(0 <= value < math.inf for value in values)):
        raise UsageError(
            f"--distance needs numbers from 0 up, as in --distance 3,1.5, not {given!r}"
        )
    if values != (stricter := sorted(set(values), reverse=measure == "distance")):
        side = "below" if measure == "distance" else "above"
        example = " ".join(flags_of({measure: stricter}))
        raise UsageError(f"each level's {measure} must be {side} the last, as in {example}")
    return values


def chosen_measure(**measures: Given | None) -> tuple[str, Given]:
    """Which of the options was given, and its value."""
    given = [(name, value) for name, value in measures.items() if value is not None]
    if len(given) != 1:
        raise UsageError("give one of --score, --identity and --distance")
    return given[0]
