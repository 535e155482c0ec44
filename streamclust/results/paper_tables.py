"""An experiment's trials as rows, and as the paper's Tables 2 to 5."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from streamclust.leaders.classifier import METHODS
from streamclust.results import tsv
from streamclust.results.summary import aligned, counted, scoring_line
from streamclust.runtime.accountant import IOReport
from streamclust.runtime.sizes import format_size


def _formula(io: IOReport) -> str:
    """The paper's terms that occur, each as often as it has a line of b_n."""
    terms = [line["term"] for line in io["lines"] if line["term"].startswith("b_")]
    order = ["b_n", "b_L", "b_LS", "b_Lb", "b_SLb", "b_m"]
    scans = terms.count("b_n")
    formula = " + ".join(term for term in order if term in terms)
    return f"{scans} {formula}" if scans > 1 else formula


def _blocks(phase: str, stats: Mapping[str, Any] | None) -> dict[str, Any]:
    """Measured and predicted: the paper's terms, and apart from them what it assumes away."""
    lines = stats["io"]["lines"] if stats else []
    row: dict[str, Any] = {f"{phase}_formula": _formula(stats["io"]) if stats else ""}
    for kind, in_paper in (("blocks", True), ("extra_blocks", False)):
        some = [line for line in lines if line["term"].startswith("b_") == in_paper]
        row[f"{phase}_{kind}_predicted"] = sum(line["predicted"] for line in some)
        row[f"{phase}_{kind}_measured"] = sum(line["read"] + line["written"] for line in some)
    return row


@dataclass(frozen=True)
class Trial:
    method: str
    thresholds: Sequence[float]
    buffer: int | None
    training: Mapping[str, Any] | None  # the stats of `cluster`
    testing: Mapping[str, Any]

    def row(self) -> dict[str, Any]:
        training = self.training or {"clusters": [None], "seconds": 0.0, "comparisons": 0}
        clusters = training["clusters"]
        return {
            "method": self.method,
            "thresholds": ",".join(f"{threshold:g}" for threshold in self.thresholds),
            "case": (self.training or self.testing)["io"]["case"],
            "buffer": self.buffer,
            "block_size": self.testing["io"]["block_size"],
            "leaders": clusters[0],
            "subleaders": clusters[-1] if clusters[1:] else None,
            "training_seconds": training["seconds"],
            "testing_seconds": self.testing["seconds"],
            "accuracy": self.testing.get("accuracy"),
            "training_comparisons": training["comparisons"],
            "testing_comparisons": self.testing["comparisons"],
            **_blocks("training", self.training),
            **_blocks("testing", self.testing),
        }


def trials_table(rows: Sequence[Mapping[str, Any]]) -> Iterator[bytes]:
    yield tsv.header_row(rows[0])
    for row in rows:
        yield tsv.header_row("" if cell is None else str(cell) for cell in row.values())


def _name(row: Mapping[str, Any]) -> list[str]:
    return [METHODS[row["method"]].paper_name, row["thresholds"] or "-"]


def _accuracy_table(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    head = "algorithm thresholds leaders subleaders train_s test_s accuracy comparisons"
    table: list[Sequence[object]] = [[name.replace("_", " ") for name in head.split()]]
    for row in rows:
        seconds = (f"{row[f'{phase}_seconds']:.2f}" for phase in ("training", "testing"))
        accuracy = "-" if row["accuracy"] is None else f"{row['accuracy']:.2%}"
        counts = row["leaders"] or "-", row["subleaders"] or "-"
        table.append([*_name(row), *counts, *seconds, accuracy, row["testing_comparisons"]])
    return aligned(table, 2)


def _io_table(rows: Sequence[Mapping[str, Any]], phase: str) -> list[str]:
    head = [
        "algorithm",
        "thresholds",
        phase,
        "predicted",
        "measured",
        "extras predicted",
        "measured",
    ]
    keys = [
        f"{phase}_{kind}_{how}"
        for kind in ("blocks", "extra_blocks")
        for how in ("predicted", "measured")
    ]
    body = [
        [*_name(row), row[f"{phase}_formula"] or "none", *(row[k] for k in keys)] for row in rows
    ]
    return aligned([head, *body], 3)


def paper_tables(stats: Mapping[str, Any]) -> str:
    how = "as given" if stats["seed"] is None else f"split with seed {stats['seed']}"
    lines = [
        f"{counted(stats['train'], 'training record')} and {stats['test']:,} to test, {how}; "
        f"{stats['rejected']:,} rejected; {scoring_line(stats)}"
    ]
    settings = [
        list(g) for _, g in groupby(stats["rows"], lambda r: (r["block_size"], r["buffer"]))
    ]
    lines += ["", "Time and accuracy (the paper's Tables 2 and 3)", *_accuracy_table(settings[0])]
    for rows in settings:
        case, buffer = rows[0]["case"], rows[0]["buffer"]
        setting = f"blocks of {format_size(rows[0]['block_size'])}"
        setting += f", a buffer of {format_size(buffer)}" if buffer else ""
        lines += ["", f"Disk I/O in case {case} (Table {3 + case}): {setting}"]
        lines += [*_io_table(rows, "training"), "", *_io_table(rows, "testing")]
    return "\n".join(lines)
