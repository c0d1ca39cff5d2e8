"""What can go wrong. Every message names the cause and the fix, and holds no secret."""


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
