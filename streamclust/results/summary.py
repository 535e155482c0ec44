"""A run's figures as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from streamclust.runtime.accountant import IOReport
from streamclust.runtime.sizes import format_size
from streamclust.store.manifest import is_kmeans

_SIGNS = {"score": ">", "identity": ">=", "distance": "<="}
_TRANSFORMS = ("transpose", "normalize_total", "log2", "log1p", "standardize")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[object]], text_columns: int) -> list[str]:
    """The first columns flush left, and the numbers after them flush right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<"] * text_columns + [">"] * (len(widths) - text_columns)
    return [
        "  ".join(f"{c:{side}{width}}" for c, side, width in zip(row, sides, widths, strict=True))
        for row in cells
    ]


def io_table(io: IOReport) -> list[str]:
    rows: list[Sequence[object]] = [("phase", "term", "what", "read", "written", "predicted")]
    rows += [list(line.values()) for line in io["lines"]]
    rows.append(("total", "", "", io["blocks_read"], io["blocks_written"], io["predicted_blocks"]))
    moved = f"bytes: {io['bytes_read']:,} read, {io['bytes_written']:,} written"
    if io["os_bytes_read"] is not None:
        moved += f"; the system counts {io['os_bytes_read']:,} and {io['os_bytes_written']:,}"
    title = f"I/O in blocks of {format_size(io['block_size'])}, case {io['case']}"
    return [title, *aligned(rows, 3), moved]


def resources_line(stats: Mapping[str, Any]) -> str:
    work = (
        counted(stats["comparisons"], "comparison")
        if "comparisons" in stats
        else f"{stats['passes']:,} passes"
    )
    remote = f"{counted(stats['workers'], 'Dask thread')} and " if "workers" in stats else ""
    return (
        f"{work} in {stats['seconds']:.1f} s, on {remote}"
        f"{counted(stats['threads'], 'thread')} of the {stats['engine']} engine; peak memory "
        f"{format_size(stats['peak_memory'])} of {format_size(stats['memory'])}, "
        f"buffer {format_size(stats['buffer'])}"
    )


def records_line(stats: Mapping[str, Any], verb: str, rejections: str) -> str:
    line = f"{counted(stats['records'], 'record')} {verb}, {stats['rejected']:,} rejected"
    return f"{line} (see {rejections})" if stats["rejected"] else line


def rule(measure: str, threshold: float) -> str:
    return f"{measure} {_SIGNS[measure]} {threshold:g}"


def scoring_line(parameters: Mapping[str, Any]) -> str:
    if "metric" in parameters:
        applied = [name.replace("_", "-") for name in _TRANSFORMS if parameters.get(name)]
        return ", ".join([parameters["metric"], *applied])
    line = "{alphabet}, {scoring_matrix}, gaps {gap_open}/{gap_extend}".format_map(parameters)
    line += f", coverage {parameters['coverage']:g}" if parameters.get("coverage") else ""
    line += ", longest first" if parameters.get("order") == "length" else ""
    return line + (", seeded search" if parameters.get("search") == "seeded" else "")


def input_lines(stats: Mapping[str, Any]) -> list[str]:
    """How a matrix was read."""
    if not (read := stats.get("input")):
        return []
    ids = f"IDs from {read['id_column']}" if read["id_column"] else "rows numbered from 0"
    columns = counted(read["columns"], "value column") + " with no header" * (not read["named"])
    lines = [f"read {columns}, {ids}"]
    lines[0] += f"; {counted(read['filled'], 'missing value')} filled" * bool(read["filled"])
    if aside := read["set_aside"]:
        more = read["set_aside_count"] - len(aside)
        lines.append(f"set aside: {', '.join(aside)}" + f" and {more:,} more" * bool(more))
    if (read["variance_of_means"] or 0) > 0.5:
        lines.append(
            f"the rows' means explain {read['variance_of_means']:.0%} of the variance; to group "
            "rows by shape and not by level, try --standardize or --normalize-total"
        )
    return lines


def _kmeans_lines(parameters: Mapping[str, Any], stats: Mapping[str, Any]) -> list[str]:
    [clusters], lines = stats["clusters"], []
    if stats["tried"]:
        rows = [(t["k"], f"{t['twcv']:.8g}", f"{t['silhouette']:.3f}") for t in stats["tried"]]
        lines += [*aligned([("K", "TWCV", "silhouette"), *rows], 0), f"kept K = {clusters}"]
    lines.append(
        f"{parameters['method']}: {counted(clusters, 'cluster')}, TWCV {stats['twcv']:.8g}"
    )
    if clusters < stats["k"]:
        lines.append(
            f"{stats['k']:,} were asked for, but there are only {counted(clusters, 'distinct row')}"
        )
    return lines


def clustering_summary(parameters: Mapping[str, Any], stats: Mapping[str, Any]) -> str:
    lines = [f"{records_line(stats, 'clustered', 'rejected.tsv')}; {scoring_line(parameters)}"]
    if "added" in stats:
        lines.append(f"the last update added {stats['added']:,}")
        if stats["skipped"]:
            lines[-1] += f", and skipped {stats['skipped']:,} whose IDs were known"
        if parameters["order"] == "length":
            lines[-1] += "; new records follow the old ones, so one run over all could differ"
    lines += input_lines(stats) + (
        _kmeans_lines(parameters, stats) if is_kmeans(parameters) else []
    )
    levels = zip(parameters["thresholds"], stats["clusters"], stats.get("alone", ()), strict=False)
    for level, (threshold, clusters, alone) in enumerate(levels, 1):
        passing = rule(parameters["measure"], threshold)
        lines.append(f"level {level}, {passing}: {counted(clusters, 'cluster')}")
        if alone:
            lines[-1] += f" ({alone:,} cannot pass even against themselves, and stand alone)"
    lines.append(resources_line(stats))
    if stats.get("resumed"):
        lines.append("resumed: the time and the I/O are those since the restart")
    return "\n".join([*lines, "", *io_table(stats["io"])])


def _accuracy_lines(stats: Mapping[str, Any]) -> list[str]:
    lines = ["no query has a true label, so there is no accuracy"]
    if stats["judged"]:
        lines = [
            f"accuracy {stats['accuracy']:.2%}: {stats['right']:,} of {stats['judged']:,} right"
        ]
        if stats["without_truth"]:
            lines[0] += f", leaving out {stats['without_truth']:,} with no true label"
    wrong = [(c["label"], c["queries"], c["errors"]) for c in stats["classes"] if c["errors"]]
    if wrong:
        lines += [f"  {row}" for row in aligned([("class", "queries", "errors"), *wrong[:10]], 1)]
    return lines + ["  and more, which --stats lists"] * (len(wrong) > 10)


def classification_summary(stats: Mapping[str, Any], rejections: str) -> str:
    lines = [
        records_line(stats, f"classified by {stats['method']}", rejections),
        *input_lines(stats),
    ]
    if "threshold" in stats:
        failing = stats["records"] - stats["passing"]
        passing = rule(stats["measure"], stats["threshold"])
        lines.append(f"{passing}: {stats['passing']:,} pass, {failing:,} do not")
    if stats.get("without_label"):
        lines.append(f"{stats['without_label']:,} got no label: their nearest record has none")
        if stats["without_label"] == stats["records"]:
            lines[-1] += "; does --labels hold the training records' IDs?"
    if "accuracy" in stats:
        lines += _accuracy_lines(stats)
    return "\n".join([*lines, resources_line(stats), "", *io_table(stats["io"])])


def thresholds_summary(stats: Mapping[str, Any]) -> str:
    how = f"from where each one's best {stats['measure']}s fall away"
    if stats["classes"]:
        how = f"from the {stats['measure']}s within and between {stats['classes']:,} classes"
    rows: list[Sequence[object]] = [
        ("level", stats["measure"], "clusters in the sample", "expected in all")
    ]
    for number, level in enumerate(stats["levels"], 1):
        counts = level["sample_clusters"], level["expected_clusters"]
        rows.append((number, f"{level['threshold']:g}", *counts))
    head = f"{stats['sample']:,} of {counted(stats['records'], 'record')}, {how}"
    head += f"; {stats['rejected']:,} rejected" if stats["rejected"] else ""
    return "\n".join([f"{head}; {scoring_line(stats)}", *input_lines(stats), "", *aligned(rows, 0)])


def _findings_lines(findings: Mapping[str, Any], noun: str, fault: str) -> list[str]:
    found, checked = findings["found"], findings["checked"]
    share = f" ({found / checked:.2%})" if found else ""
    examples = (" ".join(f"{k} {v}" for k, v in row.items()) for row in findings["examples"])
    head = f"  {found:,} of {counted(checked, noun)} {fault}{share}"
    return [head, *(f"    {example}" for example in examples)]


def verification_summary(stats: Mapping[str, Any]) -> str:
    lines = [f"{counted(stats['parts'], 'part')} read, with the right checksums"]
    if not stats["table_is_sound"]:
        lines.append("clusters.tsv is missing or altered; export --format tsv gives the true one")
    if stats["twcv"] is not None:
        lines.append(f"TWCV {stats['twcv']:.8g}, from the stored rows and centres")
    for number, level in enumerate(stats["levels"], 1):
        lines.append(f"level {number}, {rule(stats['measure'], level['threshold'])}")
        if level["members_below"] is None:
            lines.append("  the store keeps no members to check")
        else:
            lines += _findings_lines(level["members_below"], "member", "below the threshold")
        lines += _findings_lines(level["missed_merges"], "leader", "should have merged")
    return "\n".join([*lines, "passed" if stats["passed"] else "FAILED"])
