"""Having Dask workers read the leaders' seeds, which is what grows fastest with the input."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from streamclust.leaders.levels import NUMBER, groups_at
from streamclust.runtime.accountant import Line
from streamclust.runtime.context import Context
from streamclust.store.folder import PartFolder
from streamclust.store.part import Part

if TYPE_CHECKING:
    from streamclust.measures.seed_finder import Hits, SeedFinder

_MOST_AT_ONCE = 64  # parts
_SHARE_FOR_HITS = 0.5  # of a batch's, for all of those together


def _scan(
    finder: "SeedFinder", folder: PartFolder, part: Part, line: Line, piece: int
) -> Iterator["Hits"]:
    for leaders in folder.scan_all([part], line, piece, ["seeds"]):
        hits = finder.hits(leaders.ragged["seeds"], leaders.fields[NUMBER], groups_at(leaders, 0))
        yield hits.without_misses()


def _scan_part(
    finder: "SeedFinder", folder: PartFolder, sizes: tuple[int, int, int], part: Part
) -> tuple[list["Hits"] | None, Line]:
    """None if the hits are too many to send."""
    (block_size, piece, room), found = sizes, list["Hits"]()
    for hits in _scan(finder, folder, part, line := Line(block_size), piece):
        found.append(hits._replace(entries=hits.entries.copy()))
        if (room := room - sum(array.nbytes for array in hits)) < 0:
            return None, line
    return found, line


def hits_in_parts(
    finder: "SeedFinder", folder: PartFolder, parts: Sequence[Part], line: Line, context: Context
) -> Iterator["Hits"]:
    """In the order of the parts, which are of level 1."""
    plan, at_once = context.plan, min(2 * context.executor.slots, _MOST_AT_ONCE)
    task = partial(
        _scan_part,
        finder,
        folder,
        (line.block_size, plan.piece, int(plan.share * _SHARE_FOR_HITS / at_once)),
    )
    for first in range(0, len(parts), at_once):
        some = parts[first : first + at_once]
        results = {part.name: each for part, each in context.executor.map_anywhere(task, some)}
        for part in some:
            found, counted = results.pop(part.name)
            line.add(counted)
            yield from _scan(finder, folder, part, line, plan.piece) if found is None else found
