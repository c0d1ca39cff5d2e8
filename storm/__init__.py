"""Research a topic and write an article in which every sentence leads to a quote."""

from typing import TYPE_CHECKING

from storm.errors import BudgetSpent, GateFailed, ModelError, SourceError, StormError, UsageError
from storm.progress import Progress

if TYPE_CHECKING:
    from storm.api import aresearch, research
    from storm.result import Result
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package, and `storm --help` has to stay quick.
        if name not in __all__:
            raise AttributeError(f"module 'storm' has no attribute '{name}'")
        from storm import api

        return getattr(api, name)


__all__ = [
    "BudgetSpent",
    "GateFailed",
    "ModelError",
    "Progress",
    "Result",
    "SourceError",
    "StormError",
    "UsageError",
    "aresearch",
    "research",
]
