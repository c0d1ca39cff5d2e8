"""`asyncio.gather` for work that may call a model."""

import asyncio
from typing import TYPE_CHECKING

from storm.core.errors import RepliesNeeded

__all__ = ["together"]

if TYPE_CHECKING:
    together = asyncio.gather
else:

    async def together(*work):
        """Where one piece stops for an agent's reply, the others go on until they need theirs."""

        async def until_it_stops(piece):
            try:
                return await piece
            except RepliesNeeded as stop:
                return stop

        results = await asyncio.gather(*map(until_it_stops, work))
        if stops := [result for result in results if isinstance(result, RepliesNeeded)]:
            raise RepliesNeeded(call for stop in stops for call in stop.calls)
        return results
