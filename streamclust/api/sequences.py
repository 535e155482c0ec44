"""A command's FASTA input, and how its sequences are scored."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from streamclust.api.options import check_choice
from streamclust.errors import InputError, UsageError
from streamclust.measures.alphabet import ALPHABETS, ScoringScheme, judge_alphabet
from streamclust.measures.criterion import SEARCHES, Criterion
from streamclust.measures.seeding import LOWEST_SEEDED
from streamclust.readers.selection import Selection
from streamclust.readers.sequences import Sequences
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.files import PathLike
from streamclust.runtime.memory import Cap
from streamclust.runtime.sizes import MIB
from streamclust.store.folder import scratch_folder
from streamclust.store.manifest import Manifest

_MIN_SCORE = 80
_SURELY_NUCLEOTIDES = 200  # residues; fewer can be a protein of A, C, G and T


def is_pyfaidx(item: Any) -> bool:
    return "pyfaidx" in sys.modules and isinstance(item, sys.modules["pyfaidx"].Fasta)


def _keys_if_filtered(fasta: Any) -> list[str] | None:
    with open(fasta.faidx.indexname, "rb") as index:
        return list(fasta.keys()) if len(fasta.keys()) < sum(1 for _ in index) else None


class SequenceInput:
    """Checked when it is made, and read when it is opened."""

    measure = "score"

    def __init__(self, items: list[Any], sources: list[Source], options: Mapping[str, Any]) -> None:
        """`items` are what the caller gave for the sources."""
        encoding, ids = options.get("encoding"), options.get("ids")
        self._sources, self._options = sources, options
        self.paths: list[PathLike] = [source.path for source in self._sources]
        if ids is None and any(is_pyfaidx(item) and _keys_if_filtered(item) for item in items):
            if len(items) > 1:
                raise UsageError("a filtered pyfaidx.Fasta must be the only input")
            ids = _keys_if_filtered(items[0])
        self._ids: Source | Iterable[str] | None
        if isinstance(ids, str | os.PathLike):
            self._ids = Source(ids, encoding)
            self.paths.append(ids)
        else:
            self._ids = ids

    @contextmanager
    def open(
        self, cap: Cap, accountant: Accountant, line: Line, output: PathLike | None
    ) -> Iterator[Sequences]:
        """Any temporary files go beside `output`."""
        with ExitStack() as stack:
            selection = None
            if self._ids is not None:
                line.apart["index"] = names = accountant.line(
                    "input", "ids", "the names, and the .fai index"
                )
                scratch = stack.enter_context(scratch_folder(output, "hdf5"))
                share = min(cap.size // 64, 16 * MIB)
                if isinstance(self._ids, Source):
                    selection = Selection(
                        self._ids.name, self._ids.lines(names), scratch, share, names
                    )
                else:
                    selection = Selection("ids", enumerate(self._ids, 1), scratch, share, names)
            self._records = Sequences(self._sources, cap.longest_record, line, selection)
            yield stack.enter_context(closing(self._records))

    def criterion(self, measure: str, thresholds: list[float]) -> Criterion:
        return _criterion(measure, thresholds, self._options, self._records.sample)

    def parameters(self) -> dict[str, Any]:
        """Nothing in how sequences are read bears on later queries."""
        return {}

    def follow(self, parameters: Mapping[str, Any], joining: Manifest | None = None) -> None:
        pass

    def check(self, criterion: Criterion) -> None:
        """Scores between proteins and nucleotides would look like results, and mean nothing."""
        stated, sample = self._options.get("alphabet"), self._records.sample
        check_choice(stated, ALPHABETS, "--alphabet")
        judged, alphabet = judge_alphabet(sample), criterion.parameters()["alphabet"]
        if judged == "dna" and len(sample) < _SURELY_NUCLEOTIDES:
            judged = alphabet
        if (stated or judged) != alphabet:
            raise InputError(
                f"{self._sources[0].name} is taken for {stated or judged}, but the training "
                f"records are {alphabet}; if the queries are too, pass --alphabet {alphabet}"
            )


def _criterion(
    measure: str, thresholds: list[float], options: Mapping[str, Any], sample: bytes
) -> Criterion:
    check_choice(options.get("alphabet"), ALPHABETS, "--alphabet")
    check_choice(options.get("search"), SEARCHES, "--search")
    scheme = ScoringScheme.of(
        options.get("alphabet") or judge_alphabet(sample),
        options.get("scoring_matrix"),
        options.get("gap_open"),
        options.get("gap_extend"),
        measure,
    )
    coverage, min_score = options.get("coverage"), options.get("min_score")
    if measure == "score":
        if coverage is not None or min_score is not None:
            raise UsageError("--coverage and --min-score go with --identity")
        return Criterion(measure, thresholds, scheme, options.get("search") or "exact")
    if not 0 <= (coverage or 0) <= 1:
        raise UsageError(f"--coverage is a fraction, as in --coverage 0.8, not {coverage:g}")
    if (min_score or 0) < 0:
        raise UsageError("--min-score must be at least 0")
    usual = "seeded" if thresholds[0] >= LOWEST_SEEDED[scheme.alphabet] else "exact"
    search = options.get("search") or usual
    min_score = _MIN_SCORE if min_score is None else min_score
    return Criterion(measure, thresholds, scheme, search, int(min_score), float(coverage or 0))
