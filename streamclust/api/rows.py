"""A command's matrix input: its layout, its transforms, and what a store remembers of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from streamclust.api.options import check_choice
from streamclust.errors import UsageError
from streamclust.measures.criterion import Criterion
from streamclust.measures.metrics import METRICS, RowScheme
from streamclust.readers.matrices.array_files import is_binary
from streamclust.readers.matrices.cleaning import MISSING, Transforms
from streamclust.readers.matrices.formats import Given, Origin
from streamclust.readers.matrices.matrix import Columns, Layout, Reading
from streamclust.readers.matrices.rows import Rows
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Accountant, Line
from streamclust.runtime.files import PathLike
from streamclust.runtime.memory import Cap
from streamclust.store.folder import scratch_folder
from streamclust.store.manifest import Manifest

_DECIMALS = {"point": ".", "comma": ","}


def _items(given: Any) -> list[str]:
    if isinstance(given, str):
        return [item.strip() for item in given.split(",")]
    return [] if given is None else list(map(str, given))


class RowInput:
    """Checked when it is made, and read when it is opened."""

    measure = "distance"

    def __init__(self, origins: Sequence[Origin], options: Mapping[str, Any]) -> None:
        check_choice(options.get("metric"), METRICS, "--metric")
        check_choice(options.get("missing"), MISSING, "--missing")
        check_choice(options.get("decimal"), _DECIMALS, "--decimal")
        if options.get("log2") and options.get("log1p"):
            raise UsageError("give either --log2 or --log1p")
        if (options.get("skip_rows") or 0) < 0:
            raise UsageError("--skip-rows must be at least 0")
        self._origins, self._options = origins, {k: v for k, v in options.items() if v is not None}
        self._expected: Columns | None = None
        self._rows_before, self._in_float64 = 0, False
        self.paths: list[PathLike] = [
            origin if isinstance(origin, Path) else origin.path
            for origin in origins
            if not isinstance(origin, Given)
        ]

    def follow(self, parameters: Mapping[str, Any], joining: Manifest | None = None) -> None:
        """Read it as the training rows were. The options may say that this file differs."""
        fixed = (*Transforms.__dataclass_fields__.keys() - {"missing"}, "metric")
        usual = {
            name: parameters[name] for name in ("transpose", "dataset", "missing", "na_values")
        }
        if not parameters["columns"]["named"]:
            usual["columns"] = parameters["chosen"] or None
        self._options = usual | self._options | {name: parameters[name] for name in fixed}
        self._expected = Columns(**parameters["columns"])
        if joining and joining.stats:
            self._rows_before = joining.stats["records"] + joining.stats["rejected"]
            self._in_float64 = joining.levels[0].prototypes[0].ragged["data"] == "float64"

    def _layout(self) -> Layout:
        get = self._options.get
        return Layout(
            _items(get("columns")) or None,
            None if get("id_column") is None else str(get("id_column")),
            get("header"),
            get("skip_rows", 0),
            _items(get("na_values")),
            _DECIMALS.get(get("decimal", "")),
            get("dataset"),
            bool(get("transpose")),
        )

    @contextmanager
    def open(
        self, cap: Cap, accountant: Accountant, line: Line, output: PathLike | None
    ) -> Iterator[Rows]:
        """Any temporary files go beside `output`."""
        names = Transforms.__dataclass_fields__.keys() & self._options.keys()
        transforms = Transforms(**{name: self._options[name] for name in names})
        with scratch_folder(output, "hdf5") as scratch:
            encoding = self._options.get("encoding")
            reading = Reading(
                self._layout(),
                encoding,
                self._expected,
                cap,
                scratch,
                accountant,
                line,
                ExitStack(),
                self._rows_before,
                self._in_float64,
            )
            with closing(Rows(self._origins, reading, transforms, self._metric)) as self._rows:
                yield self._rows

    @property
    def _metric(self) -> str:
        return str(self._options.get("metric", "euclidean"))

    def criterion(self, measure: str, thresholds: list[float]) -> Criterion:
        return Criterion(measure, thresholds, RowScheme(self._metric, len(self._rows.columns)))

    def parameters(self) -> dict[str, Any]:
        """What `follow` needs."""
        layout, rows = self._layout(), self._rows
        reading: dict[str, Any] = {
            "transpose": layout.transpose,
            "dataset": layout.dataset,
            "metric": self._metric,
        }
        reading |= {"na_values": layout.na_values, "chosen": layout.columns or []}
        return reading | asdict(rows.transforms) | {"columns": vars(rows.columns)}

    def check(self, criterion: Criterion) -> None:
        """Columns are matched as the input is read."""


def looks_like_fasta(origin: Origin) -> bool:
    """Or like another format of sequences, which their reader then names."""
    if not isinstance(origin, Source):
        return False
    lines = origin.head().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").splitlines()
    return not is_binary(origin.head()) and any(
        line.lstrip().startswith((b">", b"@", b"LOCUS ")) for line in lines
    )
