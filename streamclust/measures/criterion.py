"""What a command compares by, and loading the code for it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from streamclust.batch import Array
from streamclust.errors import UsageError
from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.engines import compiler_shortfall, load_engine
from streamclust.measures.measure import Measure
from streamclust.measures.score import ScoreMeasure
from streamclust.measures.seeding import LOWEST_SEEDED
from streamclust.runtime import system
from streamclust.runtime.memory import Cap, Needs

if TYPE_CHECKING:
    from streamclust.measures.shortlists import Seeder

SEARCHES = ("exact", "seeded")


@dataclass(frozen=True)
class Criterion:
    measure: str  # "score" or "identity"
    thresholds: list[float]
    scheme: ScoringScheme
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
        scheme = ScoringScheme.from_parameters(parameters)
        return Criterion(scheme=scheme, **{name: parameters[name] for name in names})


@dataclass(frozen=True)
class Comparer:
    measure: Measure
    needs: Needs
    working_memory: Callable[[Array], Array]  # per record of a batch, from its length
    seeders: "list[Seeder]" = field(default_factory=list)  # one for each level, if seeded


def load_comparer(criterion: Criterion, cap: Cap, engine: str, cells: float) -> Comparer:
    """Call it before anything else that is large: compiling is the peak.

    `cells` is the most that the job may compute.
    """
    if criterion.measure == "score" and criterion.search == "exact":
        measure = ScoreMeasure(criterion.scheme, load_engine(engine, criterion.scheme, cap, cells))
        comparer = Comparer(measure, measure.needs, _with_leaders(measure.working_memory))
    else:
        comparer = _load_aligning(criterion, cap, engine)
    system.unmap_library_pages("libllvmlite")
    return comparer


def _with_leaders(working_memory: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """An exact search holds up to a batch of leaders as well."""
    return lambda lengths: working_memory(lengths) + lengths


def _load_aligning(criterion: Criterion, cap: Cap, engine: str) -> Comparer:
    if engine == "pyopal":
        raise UsageError("--engine pyopal does only --score with --search exact")
    if shortfall := compiler_shortfall(cap, aligning=True):
        raise cap.refusal(shortfall, "identity or seeded search")
    from streamclust.measures.aligner import Aligner
    from streamclust.measures.identity import IdentityMeasure
    from streamclust.measures.shortlists import Seeder

    scheme, longest, by_identity = (
        criterion.scheme,
        cap.longest_record,
        criterion.measure == "identity",
    )
    aligner = Aligner(scheme, longest, by_identity, criterion.min_score, criterion.coverage)
    measure: IdentityMeasure | ScoreMeasure
    if by_identity:
        measure = IdentityMeasure(scheme, aligner, longest)
        if criterion.search == "exact":
            measure.load_exact_search()
            return Comparer(measure, measure.needs, _with_leaders(measure.working_memory))
    else:
        measure = ScoreMeasure(scheme, aligner)
    # A score says nothing about identity, so it gets the seeds of distant relatives.
    identities = [
        t if by_identity else LOWEST_SEEDED[scheme.alphabet] for t in criterion.thresholds
    ]
    seeders = [Seeder(measure, aligner, identity, longest) for identity in identities]
    seeders[0].compile()
    return Comparer(measure, seeders[0].needs, seeders[0].working_memory, seeders)
