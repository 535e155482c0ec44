"""The report's figures, as SVG text."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from streamclust.arrays import Array
from streamclust.leaders.classifier import METHODS
from streamclust.results.report.survey import Cluster, Profiles, Sizes
from streamclust.runtime.accountant import IOReport

BLUE, ORANGE = "#2b6cb0", "#dd8a2e"

_WIDTH = 9.0
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "streamclust",
    "text.parse_math": False,  # a column's name is text, whatever it holds
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


def svg(draw: Callable[..., None], *data: Any) -> str:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser sets the text, in its own fonts
        figure = Figure((_WIDTH, 3), layout="constrained")
        draw(figure, *data)
        figure.savefig(
            text := io.StringIO(),
            format="svg",
            metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _short(text: str, most: int = 16) -> str:
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= most else f"…{text[1 - most :]}"


def _counts(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(integer=True, nbins=5))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def cluster_sizes(figure: Figure, levels: Sequence[Sizes]) -> None:
    used = np.flatnonzero(sum(level.histogram for level in levels))
    bins = np.arange(used[0], used[-1] + 1)
    names = [f"{1 << n - 1:,}-{(1 << n) - 1:,}" if n > 1 else "1" for n in bins.tolist()]
    for axes, level in zip(figure.subplots(1, len(levels), squeeze=False)[0], levels, strict=True):
        bars = axes.bar(bins, level.histogram[bins], color=BLUE)
        axes.bar_label(bars, [f"{n:,}" if n else "" for n in level.histogram[bins]], fontsize=7)
        axes.set_xticks(bins, names, rotation=45, ha="right")
        axes.set(
            xlabel="records in the cluster",
            ylabel="clusters",
            title=f"level {level.level}" * (len(levels) > 1),
        )
        _counts(axes.yaxis)


def member_scores(
    figure: Figure, scores: Sequence[Array], measure: str, thresholds: Sequence[float]
) -> None:
    for level, axes in enumerate(figure.subplots(1, len(scores), squeeze=False)[0]):
        values = scores[level]
        if len(values) and np.ptp(values) > 1e-9 * abs(values).max():
            axes.hist(values, 40, color=BLUE)
        else:
            axes.vlines(values[:1], 0, len(values), color=BLUE, linewidth=6)
        if thresholds:
            axes.axvline(thresholds[level], color=ORANGE, label=f"threshold {thresholds[level]:g}")
            axes.legend()
        label = f"{measure} to the {'leader' if thresholds else 'centre'}"
        axes.set(xlabel=label, ylabel="members", title=f"level {level + 1}" * (len(scores) > 1))
        _counts(axes.yaxis)


def _paired_bars(
    figure: Figure, names: Sequence[str], predicted: Sequence[int], measured: Sequence[int]
) -> None:
    figure.set_figheight(0.9 + 0.32 * len(names))
    axes, places = figure.subplots(), np.arange(len(names))
    for shift, values, colour, label in (
        (-0.2, predicted, ORANGE, "predicted"),
        (0.2, measured, BLUE, "measured"),
    ):
        bars = axes.barh(places + shift, values, 0.4, color=colour, label=label)
        axes.bar_label(bars, [f"{n:,}" for n in values], fontsize=7, padding=2)
    axes.set_yticks(places, names)
    axes.set(xlabel="blocks", ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=2)
    _counts(axes.xaxis)


def blocks(figure: Figure, io: IOReport) -> None:
    lines = io["lines"]
    names = [f"{line['phase']}: {line['what']}" for line in lines]
    _paired_bars(
        figure,
        names,
        [line["predicted"] for line in lines],
        [line["read"] + line["written"] for line in lines],
    )


def trial_blocks(figure: Figure, rows: Sequence[Mapping[str, Any]]) -> None:
    rows = rows[:40]
    names = [f"case {r['case']}: {METHODS[r['method']].paper_name} {r['thresholds']}" for r in rows]
    predicted, measured = (
        [row[f"training_blocks_{how}"] + row[f"testing_blocks_{how}"] for row in rows]
        for how in ("predicted", "measured")
    )
    _paired_bars(figure, names, predicted, measured)


def accuracy_by_cost(figure: Figure, rows: Sequence[Mapping[str, Any]]) -> None:
    figure.set_figheight(3.6)
    axes = figure.subplots()
    for marker, (name, method) in zip("Xos^D", METHODS.items(), strict=True):
        points = {
            (r["testing_comparisons"], 100 * r["accuracy"]) for r in rows if r["method"] == name
        }
        if points:
            costs, accuracies = zip(*points, strict=True)
            axes.scatter(costs, accuracies, s=55, marker=marker, label=method.paper_name)
    axes.set(
        xlabel="comparisons to classify the test records", ylabel="accuracy, %", xlim=(0, None)
    )
    figure.legend(loc="outside right upper")
    _counts(axes.xaxis)


def _name_columns(axes: Any, columns: Sequence[str], most: int) -> None:
    step = -(-len(columns) // most)
    axes.set_xticks(
        range(0, len(columns), step), list(map(_short, columns[::step])), rotation=90, fontsize=7
    )


def expression_profiles(figure: Figure, families: Sequence[Cluster], profiles: Profiles) -> None:
    across = min(len(families), 4)
    down = -(-len(families) // across)
    figure.set_figheight(0.7 + 1.3 * down)
    grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for place, (axes, family, rows) in enumerate(zip(grid, families, profiles.rows, strict=False)):
        low, middle, high = np.percentile(rows, [10, 50, 90], axis=0)
        axes.fill_between(range(len(middle)), low, high, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(middle, color=BLUE, marker="." * (len(middle) < 3))
        axes.set(title=f"cluster {family.number} ({family.size:,})", xticks=[])
        if place + across >= len(families):
            _name_columns(axes, profiles.columns, 12)
    for axes in grid[len(families) :]:
        axes.remove()


def heat_map(figure: Figure, families: Sequence[Cluster], profiles: Profiles) -> None:
    figure.set_figheight(1.6 + 0.2 * max(len(families), 8))
    axes, sample = figure.subplots(), np.vstack(profiles.rows)
    low, high = np.percentile(sample, [1, 99])
    reach = max(high, -low)
    shades: Any = (
        {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        if low < 0
        else {"vmin": low, "vmax": high if high > low else None}
    )
    bands = np.vstack([rows[np.arange(30) * len(rows) // 30] for rows in profiles.rows])
    figure.colorbar(
        axes.imshow(bands, aspect="auto", interpolation="none", **shades), label="value"
    )
    axes.hlines(
        30 * np.arange(1, len(families)) - 0.5, -0.5, sample.shape[1] - 0.5, "black", linewidth=0.6
    )
    axes.set_yticks(
        30 * np.arange(len(families)) + 14.5, [f"cluster {each.number}" for each in families]
    )
    _name_columns(axes, profiles.columns, 60)


def convergence(figure: Figure, generations: Sequence[Mapping[str, Any]]) -> None:
    axes, step = figure.subplots(), len(generations) // 500 + 1
    for on_sample, colour, label in (
        (True, ORANGE, "memetic search, scaled from its sample"),
        (False, BLUE, "on all rows"),
    ):
        points = [
            (n, g["twcv"])
            for n, g in enumerate(generations)
            if (g["operator"] == "memetic") == on_sample
        ]
        if points:
            axes.plot(*zip(*points[::step], strict=True), ".-", color=colour, label=label)
    axes.set(xlabel="generation", ylabel="lowest TWCV")
    axes.legend()
    _counts(axes.xaxis)
