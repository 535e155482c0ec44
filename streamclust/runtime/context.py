"""The services that an algorithm is handed."""

from dataclasses import dataclass

from streamclust.runtime.accountant import Accountant
from streamclust.runtime.executor import Executor
from streamclust.runtime.memory import MemoryPlan
from streamclust.runtime.progress import Progress


@dataclass(frozen=True)
class Context:
    plan: MemoryPlan
    accountant: Accountant
    executor: Executor
    progress: Progress
