"""Writing a batch as one of a level's runs."""

from streamclust.batch import Batch
from streamclust.leaders.levels import leader_field, run_key
from streamclust.runtime.accountant import Line
from streamclust.runtime.context import Context
from streamclust.store.writer import StoreWriter


def write_run(
    store: StoreWriter,
    context: Context,
    level: int,
    batch: Batch,
    serial: str,
    payer: Line | None = None,
) -> None:
    """Grouped by cluster; and without the records' data, if the store is not to keep them."""
    manifest, accountant, phase = store.manifest, context.accountant, f"level {level}"
    if manifest.parameters["keep"] == "prototypes" and level == len(manifest.levels):
        folder, batch = "assignments", batch.only(["header"])
        line = accountant.line(phase, "assignments", "headers and clusters, no data")
    else:
        folder, line = f"level-{level}", accountant.paper_line(phase, "b_n", f"write level {level}")
    pieces = batch.pieces(context.plan.piece, batch.order_by(run_key(level)))
    run = store.parts.write(f"{folder}/run-{serial}", pieces, leader_field(1), payer or line)
    manifest.levels[level - 1].runs.append(run)
