"""What can go wrong. Every message names the cause and the fix, and holds no secret."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class StormError(Exception):
    """The job failed."""


class UsageError(StormError):
    """The call, a setting or an input file is wrong."""


class SourceError(StormError):
    """One source or search can't be read. `transient` says that trying later may help."""

    def __init__(self, message: str, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


class ModelError(StormError):
    """The model can't be reached or used."""


class UnusableReply(ModelError):
    """One call gave no usable reply, though the model answers. A stage may do without it."""


class GateFailed(StormError):
    """A quality gate failed."""


class BudgetSpent(StormError):
    """The token or cost limit is reached. The run can be resumed."""


class PendingCall(NamedTuple):
    """The file to read, and the file to write the reply to."""

    prompt: Path
    reply: Path


class RepliesNeeded(StormError):
    """With `model="agent"` the caller is the model. The same call goes on once it has replied."""

    def __init__(self, calls: Iterable[PendingCall]) -> None:
        self.calls = sorted(set(calls))
        super().__init__(self.calls)

    def __str__(self) -> str:
        files = "".join(f"\n  {call.prompt}\n    -> {call.reply}" for call in self.calls)
        return (
            "Replies are needed. Answer each prompt in its reply file, then run the same command "
            f"again.{files}"
        )
