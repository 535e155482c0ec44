"""What a command compares by, and loading the code for it."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from streamclust.arrays import Array
from streamclust.errors import UsageError
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.engines import load_engine, require_compiler
from streamclust.measures.kernel_cache import release_compiler
from streamclust.measures.measure import Measure
from streamclust.measures.metrics import RowScheme
from streamclust.measures.score import ScoreMeasure
from streamclust.measures.seeding import LOWEST_SEEDED
from streamclust.runtime import system
from streamclust.runtime.memory import Cap, Needs
from streamclust.runtime.portable import Portable
from streamclust.runtime.sizes import MIB

if TYPE_CHECKING:
    from streamclust.measures.seeder import Seeder

SEARCHES = ("exact", "seeded")

_COMPILER = 256 * MIB


@dataclass(frozen=True)
class Criterion:
    measure: str  # "score", "identity" or "distance"
    thresholds: list[float]
    scheme: ScoringScheme | RowScheme
    search: str = "exact"
    min_score: int = 0
    coverage: float = 0.0

    def parameters(self) -> dict[str, Any]:
        """Flat, as a manifest holds them."""
        flat = asdict(self)
        del flat["scheme"]
        return flat | asdict(self.scheme)

    @staticmethod
    def from_parameters(parameters: Mapping[str, Any]) -> "Criterion":
        names = Criterion.__dataclass_fields__.keys() - {"scheme"}
        kind = RowScheme if parameters["measure"] == "distance" else ScoringScheme
        scheme = kind.from_parameters(parameters)
        return Criterion(scheme=scheme, **{name: parameters[name] for name in names})


@dataclass(frozen=True)
class Comparer:
    measure: Measure
    needs: Needs
    working_memory: Callable[[Array], Array]  # per record of a batch, from its length
    seeders: "list[Seeder]" = field(default_factory=list)  # one for each level, if seeded
    recipe: tuple[str, int] = ("", 0)  # the criterion as JSON, and the cap

    def portable(self, threshold: float | None) -> Portable[Measure]:
        measure = self.measure if threshold is None else self.measure.above(threshold)
        return Portable(measure, _remake, *self.recipe, self.measure.engine, threshold)


def _remake(criterion: str, cap: int, engine: str, threshold: float | None) -> Measure:
    """On a worker, where the cap bounds what a task adds to the loaded code."""
    exact = replace(Criterion.from_parameters(json.loads(criterion)), search="exact")
    roomy = Cap(cap, True, system.host_memory() + _COMPILER)
    return load_comparer(exact, roomy, engine, math.inf).portable(threshold).value


def load_comparer(criterion: Criterion, cap: Cap, engine: str, cells: float) -> Comparer:
    """Call it before anything else that is large: compiling is the peak.

    `cells` is the most that the job may compute.
    """
    scheme, by_score = criterion.scheme, (criterion.measure, criterion.search) == ("score", "exact")
    if engine == "pyopal" and not by_score:
        raise UsageError("--engine pyopal does only --score with --search exact")
    if isinstance(scheme, RowScheme):
        require_compiler(cap, "streamclust.measures.distance", "distances", -20)
        from streamclust.measures.distance import DistanceMeasure

        comparer = _exact(DistanceMeasure(scheme))
    elif by_score:
        comparer = _exact(ScoreMeasure(scheme, load_engine(engine, scheme, cap, cells)))
    else:
        comparer = _load_aligning(criterion, scheme, cap)
    release_compiler()
    return replace(comparer, recipe=(json.dumps(criterion.parameters()), cap.size))


def _exact(measure: Measure) -> Comparer:
    """An exact search holds up to a batch of leaders as well."""
    return Comparer(measure, measure.needs, lambda sizes: measure.working_memory(sizes) + sizes)


def _load_aligning(criterion: Criterion, scheme: ScoringScheme, cap: Cap) -> Comparer:
    require_compiler(cap, "streamclust.measures.shortlists", "identity or seeded search", 18)
    from streamclust.measures.aligner import Aligner
    from streamclust.measures.identity import IdentityMeasure
    from streamclust.measures.seeder import Seeder
    from streamclust.measures.shortlists import rehearse

    longest, by_identity = cap.longest_record, criterion.measure == "identity"
    aligner = Aligner(scheme, longest, by_identity, criterion.min_score, criterion.coverage)
    measure: IdentityMeasure | ScoreMeasure
    if by_identity:
        measure = IdentityMeasure(scheme, aligner, longest)
        if criterion.search == "exact":
            measure.load_exact_search()
            return _exact(measure)
    else:
        measure = ScoreMeasure(scheme, aligner)
    # A score says nothing about identity, so it gets the seeds of distant relatives.
    identities = [
        t if by_identity else LOWEST_SEEDED[scheme.alphabet] for t in criterion.thresholds
    ]
    seeders = [Seeder(measure, aligner, identity, longest) for identity in identities]
    rehearse(seeders[0])
    return Comparer(measure, seeders[0].needs, seeders[0].working_memory, seeders)
