"""Options that several commands share, and their checks."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import TypeAlias, TypedDict

from streamclust.errors import UsageError
from streamclust.runtime.files import PathLike
from streamclust.runtime.sizes import KIB, MIB, parse_size

Size: TypeAlias = str | int
Inputs: TypeAlias = PathLike | Iterable[PathLike]  # or a pyfaidx.Fasta in place of a path
Thresholds: TypeAlias = float | str | Sequence[float]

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


class Scoring(TypedDict, total=False):
    """How sequences are compared."""

    alphabet: str | None
    scoring_matrix: str | None
    gap_open: int | None
    gap_extend: int | None


class Reading(TypedDict, total=False):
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
        text = ",".join(f"{v:.15g}" for v in value) if isinstance(value, list) else str(value)
        flags += [f"--{name.replace('_', '-')}", text]
    return flags


def optional_size(size: Size | None, option: str) -> int | None:
    return None if size is None else parse_size(size, option)


def block_size_of(size: Size | None) -> int | None:
    parsed = optional_size(size, "--block-size")
    if parsed is not None and not 256 <= parsed <= 64 * MIB:
        raise UsageError(f"--block-size must be from 256B to 64M, not {size}")
    return parsed


def score_thresholds(score: Thresholds) -> list[float]:
    items = (
        score.split(",")
        if isinstance(score, str)
        else [score]
        if isinstance(score, Real)
        else score
    )
    try:
        values = [float(item) for item in items]  # type: ignore[union-attr]
    except ValueError:
        values = []
    if not values or not all(0 <= value < math.inf for value in values):
        raise UsageError(f"--score needs numbers from 0 up, as in --score 200,400, not {score!r}")
    if any(coarse >= fine for coarse, fine in pairwise(values)):
        rising = ",".join(f"{value:g}" for value in sorted(set(values)))
        raise UsageError(f"each level's score must be above the last, as in --score {rising}")
    return values
