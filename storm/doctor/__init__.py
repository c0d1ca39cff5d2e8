"""Whether a run with the settings in force would work here, and how to mend what wouldn't."""

import asyncio
from collections.abc import Mapping

from storm.core.errors import StormError
from storm.core.progress import Progress
from storm.core.settings import SETTINGS_FILE, load
from storm.doctor import machine
from storm.doctor.check import Check, broken

__all__ = ["Check", "examine"]


async def examine(flags: Mapping[str, object], progress: Progress) -> list[Check]:
    """Every check, in a fixed order. It downloads nothing, and sends none of the user's text."""
    checks = [machine.install()]
    try:
        settings = load(flags)
    except StormError as error:
        return [*checks, broken("settings", error)]
    read = f"Read from {SETTINGS_FILE}." if SETTINGS_FILE.exists() else f"No {SETTINGS_FILE} here."
    checks += [Check(name="settings", state="ok", message=read), *machine.extras(settings)]
    try:
        from storm.doctor import services
    except ImportError as error:
        message = f"A library doesn't load ({error}). {machine.REINSTALL}"
        return [Check(name="install", state="broken", message=message), *checks[1:]]
    models, searches = await asyncio.gather(
        services.models(settings, progress), services.searches(settings, progress)
    )
    disk = machine.disk(settings, services.to_download(settings))
    return [*checks, *models, *services.engine(settings, progress), *searches, *disk]
