"""manifest.json: the only truth about what a store holds, and how far its command got."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from streamclust.errors import StoreError
from streamclust.store.part import Part

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
_MAKER = "streamclust"


@dataclass
class Level:
    runs: list[Part] = field(default_factory=list)
    prototypes: list[Part] = field(default_factory=list)
    checkpoint: list[Part] = field(default_factory=list)  # leaders not yet among the prototypes
    records: int = 0
    nbytes: int = 0  # of those records
    clusters: int = 0
    comparisons: int = 0
    alone: int = 0  # leaders that do not pass the threshold even against themselves
    open_group: int = -1  # the last parent cluster seen, which the next batch may continue
    open_leaders: int = 0
    finished: bool = False
    old_records: int = 0  # what it had before the last update
    old_runs: int = 0
    old_prototypes: int = 0


_PART_LISTS = ("runs", "prototypes", "checkpoint")


@dataclass
class Manifest:
    store_format: str
    block_size: int
    parameters: dict[str, Any]  # all that decides the result
    levels: list[Level]
    inputs: list[str] = field(default_factory=list)
    input_digest: str = ""  # of the records that level 1 has taken
    table_digest: str = ""  # the SHA-256 of clusters.tsv
    stats: dict[str, Any] | None = None  # of the finished command
    updates: list[dict[str, Any]] = field(default_factory=list)
    progress: dict[str, Any] = field(default_factory=dict)  # of an unfinished k-means

    @property
    def finished(self) -> bool:
        return self.stats is not None

    def parts(self) -> Iterator[Part]:
        for level in self.levels:
            for name in _PART_LISTS:
                yield from getattr(level, name)

    def to_json(self) -> bytes:
        head = {"format": _MAKER, "format_version": FORMAT_VERSION}
        return json.dumps(head | asdict(self)).encode() + b"\n"


def is_kmeans(parameters: Mapping[str, Any]) -> bool:
    """Such a store has one level, with centres in place of leaders."""
    return "k" in parameters


def read_manifest(store: Path) -> Manifest:
    path = store / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if store.is_dir() else "there is no such folder"
        raise StoreError(f"{store} is not a streamclust store: {cause}")
    try:
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or content.pop("format", None) != _MAKER:
            raise StoreError(f"{store} is not a streamclust store: {MANIFEST} is another program's")
        if (version := content.pop("format_version")) > FORMAT_VERSION:
            raise StoreError(
                f"{store} has format version {version}, and this streamclust reads up to "
                f"{FORMAT_VERSION}; upgrade streamclust"
            )
        levels = [
            Level(**level | {name: [Part(**part) for part in level[name]] for name in _PART_LISTS})
            for level in content.pop("levels")
        ]
        manifest = Manifest(levels=levels, **content)
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged: {error}") from error
    return manifest
