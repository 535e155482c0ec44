"""Draws the plots of docs/benchmarks.md from its own tables: python -m benchmarks.plots"""

import re
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from streamclust.results.report.figures import BLUE, ORANGE, STYLE

DOCS = Path(__file__).parents[1] / "docs"
GREY = "#9aa5b1"


def table_with(*columns):
    """The first table that has these columns, as dicts."""
    for text in re.findall(r"(?:^\|.*\n)+", (DOCS / "benchmarks.md").read_text(), re.M):
        head, _, *body = ([c.strip() for c in line.split("|")[1:-1]] for line in text.splitlines())
        if set(columns) <= set(head):
            return [dict(zip(head, cells, strict=True)) for cells in body]
    raise LookupError(f"no table has {columns}")


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def identity(figure):
    rows = table_with("tool", "missed merges")
    ours, theirs = rows[::2], rows[1::2]
    names = [
        f"{a['input']}, {a['identity']}\nbeside {b['tool']}"
        for a, b in zip(ours, theirs, strict=True)
    ]
    panels = {"time": "seconds", "peak RSS": "peak MiB", "missed merges": "% of merges missed"}
    figure.set_figheight(2.6)
    for axes, (column, label) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        for shift, some, colour, name in (
            (-0.2, ours, BLUE, "streamclust"),
            (0.2, theirs, GREY, "peer"),
        ):
            values = [number(row[column].rstrip("%")) for row in some]
            axes.barh(np.arange(len(some)) + shift, values, 0.4, color=colour, label=name)
        axes.set(xlabel=label, ylim=(len(ours) - 0.5, -0.5))
        axes.set_yticks(range(len(ours)), names)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)


def features(figure):
    rows = sorted(table_with("feature", "ratio"), key=lambda row: -number(row["ratio"]))
    figure.set_figheight(1 + 0.19 * len(rows))
    axes, ratios = figure.subplots(), np.array([number(row["ratio"]) for row in rows])
    is_reading = np.array([row["beside"].startswith("reading") for row in rows])
    for chosen, colour, label in (
        (~is_reading, BLUE, "a peer"),
        (is_reading, GREY, "only reading the input"),
    ):
        axes.barh(
            np.flatnonzero(chosen),
            ratios[chosen] - 1,
            left=1,
            color=colour,
            label=f"beside {label}",
        )
    axes.set_yticks(range(len(rows)), [row["feature"].replace("`", "") for row in rows])
    axes.set(xscale="log", xlabel="our time over the other's", ylim=(-1, len(rows)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.legend(loc="upper right")


def genetic(figure):
    by_rate, by_generation = figure.subplots(1, 2)
    rates = [row for row in table_with("mutation") if row["data"] == "yeast.tsv"]
    generations = {
        row.pop(key): row for key in ["yeast.tsv, generation"] for row in table_with(key)
    }
    for name, colour in {
        "FGKA": ORANGE,
        "IGKA": BLUE,
        "IGKA, no bounds": GREY,
        "HGKA": "black",
    }.items():
        points = [(number(row["mutation"]), number(row[name])) for row in rates]
        by_rate.plot(*zip(*points, strict=True), ".-", color=colour, label=name)
        points = [tuple(map(number, item)) for item in generations[name].items()]
        by_generation.plot(*zip(*points, strict=True), ".-", color=colour)
    by_rate.set(xscale="log", xlabel="mutation probability", ylabel="ms a run", ylim=(0, None))
    by_rate.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    by_generation.set(xlabel="generation", ylabel="ms a generation", ylim=(0, None))
    by_rate.legend()


def draw_all(folder, suffix="svg"):
    folder.mkdir(exist_ok=True)
    for draw in (identity, features, genetic):
        with mpl.rc_context(STYLE):
            draw(figure := Figure((8, 3), layout="constrained"))
            unsigned = dict.fromkeys(["Date", "Creator", "Format", "Type"])
            figure.savefig(folder / f"{draw.__name__}.{suffix}", metadata=unsigned)


if __name__ == "__main__":
    draw_all(DOCS / "plots")
