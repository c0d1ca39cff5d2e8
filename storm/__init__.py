"""Research a topic and write an article in which every sentence leads to a quote."""

from importlib import import_module
from typing import TYPE_CHECKING

from storm.core.errors import (
    BudgetSpent,
    GateFailed,
    ModelError,
    RepliesNeeded,
    SourceError,
    StormError,
    UsageError,
)
from storm.core.progress import Progress

if TYPE_CHECKING:
    from storm.api import aask, aresearch, arevise, ask, research, revise
    from storm.core.records import Usage
    from storm.core.result import Result
    from storm.followups.results import Answer, Revision
else:
    # Every command imports this package, and `storm --help` has to stay quick.
    _LAZY = {
        **dict.fromkeys(("aask", "aresearch", "arevise", "ask", "research", "revise"), "api"),
        "Answer": "followups.results",
        "Revision": "followups.results",
        "Result": "core.result",
        "Usage": "core.records",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'storm' has no attribute '{name}'")
        return getattr(import_module(f"storm.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__]


__all__ = [
    "Answer",
    "BudgetSpent",
    "GateFailed",
    "ModelError",
    "Progress",
    "RepliesNeeded",
    "Result",
    "Revision",
    "SourceError",
    "StormError",
    "Usage",
    "UsageError",
    "aask",
    "aresearch",
    "arevise",
    "ask",
    "research",
    "revise",
]
