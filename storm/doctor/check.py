"""What one check found."""

from typing import Literal

from storm.core.errors import StormError
from storm.core.records import Record

# Only `broken` stops a run. `off` is something that these settings don't use, or wasn't tried.
State = Literal["ok", "off", "warning", "broken"]


class Check(Record):
    name: str
    state: State
    message: str  # with the fix, unless all is well


def broken(name: str, error: StormError) -> Check:
    """storm's errors already name the cause and the fix."""
    return Check(name=name, state="broken", message=f"{str(error).rstrip('.')}.")
