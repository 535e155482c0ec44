"""`verify`: a second opinion on a store."""

import math
from collections import deque
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from streamclust.api.command import Command
from streamclust.api.options import Running, check_keywords
from streamclust.api.result import stored_clusters
from streamclust.errors import UsageError
from streamclust.leaders.search import Search
from streamclust.leaders.verification import Verifier, recomputed_twcv
from streamclust.measures.criterion import Criterion
from streamclust.results.exports import sound_table
from streamclust.results.summary import verification_summary
from streamclust.runtime.accountant import Accountant
from streamclust.runtime.files import PathLike
from streamclust.store.manifest import is_kmeans
from streamclust.store.writer import open_finished, own_paths


@dataclass(frozen=True)
class Verification:
    stats: dict[str, Any]

    @property
    def passed(self) -> bool:
        """No member is below its threshold, and an exact search missed no merge."""
        return bool(self.stats["passed"])

    def summary(self) -> str:
        """What `streamclust verify` prints."""
        return verification_summary(self.stats)


def verify(
    store: PathLike,
    *,
    sample: int | None = 2000,
    seed: int = 0,
    **options: Unpack[Running],
) -> Verification:
    """Check every part's checksums, then `sample` members and a tenth as many leaders per level.

    `sample=None` checks them all. Scores come from pyopal, and identities from alignments with no
    band. The keywords are the options of `streamclust verify`.
    """
    check_keywords(options, Running)
    if (sample is not None and sample < 1) or seed < 0:
        raise UsageError("--sample must be at least 1, and --seed at least 0")
    path = Path(store)
    manifest = open_finished(path)
    made_by = Criterion.from_parameters(manifest.parameters)
    if made_by.measure == "score" and options.get("engine", "auto") == "auto":
        options["engine"] = "pyopal"
    command, accountant = Command(options, own_paths(path)), Accountant(manifest.block_size)
    comparer = command.comparer(replace(made_by, search="exact"), float("inf"))
    has_members, levels = manifest.parameters["keep"] != "prototypes", list[dict[str, Any]]()
    with (
        command.running(accountant, manifest.store_format, comparer) as context,
        stored_clusters(path, manifest, context, None) as clusters,
    ):
        parts, search = list(manifest.parts()), Search(comparer, context)
        with context.progress.stage("checksums", lambda: sum(part.rows for part in parts)):
            pieces = clusters.parts.scan_all(parts, clusters.line, context.plan.piece)
            deque(context.progress.counting(pieces), maxlen=0)
            clusters.parts.check_fences(parts, clusters.line)
        for level, threshold in enumerate(made_by.thresholds, 1):
            verifier = Verifier(clusters, search, level, threshold, sample, seed)
            with context.progress.stage(f"level {level}", verifier.pairs):
                members = asdict(verifier.members_below()) if has_members else None
                leaders = asdict(verifier.missed_merges())
            levels.append(
                {"threshold": threshold, "members_below": members, "missed_merges": leaders}
            )
        twcv = recomputed_twcv(clusters) if is_kmeans(manifest.parameters) and has_members else None
        with sound_table(clusters) as table:
            table_is_sound = table is not None
        figures = command.figures(context, comparer.measure.engine, 2)
    faults = ["members_below"] * has_members + ["missed_merges"] * (made_by.search == "exact")
    twcv_holds = twcv is None or math.isclose(twcv, (manifest.stats or {})["twcv"], rel_tol=1e-9)
    stats = {
        "passed": table_is_sound
        and twcv_holds
        and not any(level[kind]["found"] for level in levels for kind in faults),
        "measure": made_by.measure,
        "table_is_sound": table_is_sound,
        "twcv": twcv,
        "parts": len(parts),
        "levels": levels,
        "comparisons": search.pairs,
        **figures,
    }
    command.save_stats(stats)
    return Verification(stats)
