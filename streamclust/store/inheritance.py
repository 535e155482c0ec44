"""Starting a store from a finished one, whose parts it shares."""

import os
import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamclust.errors import StoreError
from streamclust.packing import widened
from streamclust.runtime.accountant import Line
from streamclust.runtime.sizes import MIB, blocks_in
from streamclust.store.folder import PartFolder
from streamclust.store.manifest import Manifest
from streamclust.store.part import Part
from streamclust.store.writer import StoreWriter


def heir_of(old: Manifest, inputs: list[str], update: dict[str, Any]) -> Manifest:
    """Unfinished, and with no parts until it inherits them."""
    levels = [
        replace(
            level,
            runs=[],
            prototypes=[],
            old_records=level.records,
            old_runs=len(level.runs),
            old_prototypes=len(level.prototypes),
            finished=False,
        )
        for level in old.levels
    ]
    for level in levels[1:]:
        level.open_group, level.open_leaders = -1, 0
    updates = [*old.updates, update]
    return replace(
        deepcopy(old), levels=levels, inputs=old.inputs + inputs, updates=updates, stats=None
    )


def inherit(store: StoreWriter, parts: PartFolder, old: Manifest, widen: bool, line: Line) -> None:
    """`widen` rewrites rows of float32 in float64, to stand beside new ones that need it."""

    def carried(part: Part) -> Part:
        if widen and part.ragged.get("data") == "float32":
            pieces = map(widened, parts.scan_all([part], line, MIB))
            return store.parts.write(str(Path(part.name).with_suffix("")), pieces, "leader_1", line)
        _link(parts.path / part.name, store.path / part.name, line)
        return part

    for level, theirs in zip(store.manifest.levels, old.levels, strict=True):
        level.runs = list(map(carried, theirs.runs))
        level.prototypes = list(map(carried, theirs.prototypes))


def _link(source: Path, target: Path, line: Line) -> None:
    if not source.exists():
        raise StoreError(f"cannot read the part {source}: a file is missing")
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        for child in source.iterdir():
            _link(child, target / child.name, line)
        return
    try:
        os.link(source, target)
    except OSError:  # another file system, or one with no links
        shutil.copyfile(source, target)
        size = target.stat().st_size
        line.count_read(blocks := blocks_in(size, line.block_size), size)
        line.count_written(blocks, size)
        line.predict(2 * blocks_in(source.stat().st_size, line.block_size))
