"""`report`: a page to look at."""

import json
from pathlib import Path

from streamclust.api.command import Command
from streamclust.api.experiments import JSON
from streamclust.api.options import Resources, Size
from streamclust.api.result import stored_clusters
from streamclust.errors import InputError, needing_extra
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.files import PathLike, write_output
from streamclust.runtime.memory import Needs
from streamclust.runtime.sizes import MIB
from streamclust.store.writer import open_finished, own_paths

_FIGURES = Needs(fixed=48 * MIB)


def report(store: PathLike, output: PathLike, *, memory: Size | None = None) -> None:
    """Write one self-contained HTML page about a store, or about the folder of an experiment."""
    path = Path(store)
    manifest = None if (path / JSON).exists() else open_finished(path)
    protected = [*own_paths(path), path / JSON, *(manifest.inputs if manifest else ())]
    command = Command(Resources(memory=memory, threads=1), protected, [output])
    with needing_extra("report", "report"):
        from streamclust.results.report.page import experiment_page, store_page
    if manifest is None:
        try:
            page = experiment_page(path.resolve().name, json.loads((path / JSON).read_bytes()))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path / JSON} is damaged: {error}") from error
    else:
        with (
            command.running(
                Accountant(manifest.block_size), manifest.store_format, reserved=_FIGURES
            ) as context,
            stored_clusters(path, manifest, context, output) as clusters,
        ):
            page = store_page(clusters)
    write_output(output, [page], Line(1))
