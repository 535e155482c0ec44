"""Finding the leaders among records in memory, many at a time, as if they came one by one."""

from collections.abc import Iterator

import numpy as np

from streamclust.arrays import Array, group_bounds
from streamclust.leaders.search import Search
from streamclust.measures.measure import Best, Side


def count_before(marked: Array, groups: Array) -> Array:
    """For each item, how many marked ones come before it in its group."""
    bounds, before = group_bounds(groups), marked.cumsum() - marked
    counts: Array = before - np.repeat(before[bounds[:-1]], np.diff(bounds))
    return counts


def _window(groups: Array, is_remote: bool) -> Array:
    """How many hopefuls of its group to try at once: few enough that trying them costs little.

    On remote workers every round costs a wait too, so they get fewer and larger ones.
    """
    sizes = np.diff(group_bounds(groups))
    widths = np.sqrt(sizes) * (4 if is_remote else 0.5)
    return np.repeat(widths.astype(np.int64), sizes).clip(min=1)


def settle(
    search: Search, records: Side, rows: Array, best: Best, threshold: float
) -> Iterator[tuple[Array, Array, Array]]:
    """Show each new leader among `rows` to the records after it. Those left failing are leaders.

    A hopeful has passed no leader yet. Of a group's first few, those that pass none of the others
    before them can only be leaders; the rest wait for the next round. Each round yields its rows'
    groups, which of the rows it made leaders, and which remain.
    """
    passes = search.measure.passes
    while True:
        hopeful, groups = ~passes(best.closeness[rows], threshold), records.groups[rows]
        ahead = count_before(hopeful, groups)
        leads = hopeful & (ahead < _window(groups, search.context.executor.is_remote))
        if not leads.any():
            return
        contested = np.flatnonzero(leads & (ahead > 0))
        rivals = search.nearest(records[rows[contested]], records[rows[leads]])
        leads[contested] = ~passes(rivals.closeness, threshold)
        leaders, remain = rows[leads], (ahead > 0) & ~leads
        yield groups, leads, remain
        rows = rows[remain]
        best.improve(rows, search.nearest(records[rows], records[leaders]))
