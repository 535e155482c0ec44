"""Putting a report's sections together."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2

from streamclust.leaders.classifier import METHODS
from streamclust.leaders.stored import StoredClusters
from streamclust.results.report import figures
from streamclust.results.report.figures import svg
from streamclust.results.report.survey import COLUMNS, LISTED, ROWS_PER_CLUSTER, Survey
from streamclust.results.summary import clustering_summary, counted, scoring_line
from streamclust.runtime.sizes import format_size


class Section(NamedTuple):
    title: str
    note: str = ""
    figure: str = ""
    table: Sequence[Sequence[object]] = ()  # the first row is its head


def _page(title: str, facts: Sequence[str], sections: Sequence[Section]) -> bytes:
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title=title, facts=facts, sections=sections
    )
    return str(page).encode(errors="replace")


def _largest(survey: Survey, has_leaders: bool) -> Section:
    has_levels = len(survey.sizes) > 1
    table: list[list[object]] = [
        [
            "cluster",
            "records",
            *["leader"] * has_leaders,
            *["subclusters", "the largest, by their leaders"] * has_levels,
        ]
    ]
    for family in survey.families[:LISTED]:
        table.append([str(family.number), family.size, *[family.name] * has_leaders])
        if has_levels:
            below = survey.subfamilies(family)
            table[-1] += [below.count, ", ".join(f"{c.name} ({c.size:,})" for c in below.largest)]
    return Section("Largest clusters", table=table)


def store_page(store: StoredClusters) -> bytes:
    parameters, stats, survey = store.manifest.parameters, store.manifest.stats or {}, Survey(store)
    measure, thresholds, io = parameters["measure"], parameters["thresholds"], stats["io"]
    profiles = survey.profiles()
    sections = [
        Section("Cluster sizes", figure=svg(figures.cluster_sizes, survey.sizes)),
        *([_largest(survey, bool(thresholds))] if thresholds or not profiles else []),
        Section(
            "How close members are",
            "Of up to 20,000 records" + ", without the leaders themselves" * bool(thresholds) + ".",
            svg(figures.member_scores, survey.scores, measure, thresholds),
        ),
    ]
    if profiles:
        note = f"Up to {ROWS_PER_CLUSTER} rows of each cluster"
        note += f" among the {len(survey.families)} largest" * (
            survey.sizes[0].count > len(survey.families)
        )
        note += f", in the {COLUMNS} columns that differ most" * (parameters["width"] > COLUMNS)
        sections += [
            Section(
                "Expression profiles",
                f"{note}: their median, and their 10th to 90th percentile.",
                svg(figures.expression_profiles, survey.families, profiles),
            ),
            Section(
                "Heat map",
                "Some of those rows; every cluster has the same height.",
                svg(figures.heat_map, survey.families, profiles),
            ),
        ]
    if stats.get("generations"):
        sections.append(
            Section("TWCV by generation", figure=svg(figures.convergence, stats["generations"]))
        )
    note = f"Blocks of {format_size(io['block_size'])}, read and written, in case {io['case']}."
    sections.append(Section("Disk blocks, predicted and measured", note, svg(figures.blocks, io)))
    inputs = store.manifest.inputs
    made_from = f"made from {', '.join(inputs[:5])}"
    made_from += f" and {len(inputs) - 5:,} more" if inputs[5:] else ""
    facts = clustering_summary(parameters, stats).partition("\n\n")[0].splitlines()
    return _page(store.path.resolve().name, [made_from, *facts], sections)


def experiment_page(name: str, stats: Mapping[str, Any]) -> bytes:
    rows = stats["rows"]
    table: list[list[object]] = [
        [
            "method",
            "thresholds",
            "case",
            "leaders",
            "subleaders",
            "comparisons",
            "training",
            "testing",
            "accuracy",
        ]
    ]
    for row in rows:
        table.append([METHODS[row["method"]].paper_name, row["thresholds"], row["case"]])
        table[-1] += [row["leaders"] or "", row["subleaders"] or "", row["testing_comparisons"]]
        table[-1] += [f"{row[f'{phase}_seconds']:.2f} s" for phase in ("training", "testing")]
        table[-1].append("" if row["accuracy"] is None else f"{row['accuracy']:.2%}")
    judged = [row for row in rows if row["accuracy"] is not None]
    sections = [
        Section("Accuracy against cost", figure=svg(figures.accuracy_by_cost, judged))
        if judged
        else Section("Accuracy against cost", "The experiment had no --labels."),
        Section("Methods", table=table),
        Section(
            "Disk blocks, predicted and measured",
            "The paper's terms, for training and testing together.",
            svg(figures.trial_blocks, rows),
        ),
    ]
    facts = [
        f"{counted(stats['train'], 'training record')} and {stats['test']:,} to test",
        f"compared by {stats['measure']}: {scoring_line(stats)}",
    ]
    return _page(name, facts, sections)
