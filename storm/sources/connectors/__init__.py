"""Sources that live in a service: read through an MCP server, or through the gws command."""

import re
from pathlib import Path

from storm.core.errors import SourceError, UsageError
from storm.core.extras import require
from storm.core.progress import Progress
from storm.core.records import Document
from storm.core.settings import Settings
from storm.core.urls import is_web, without_secrets
from storm.sources.connectors import gdrive
from storm.sources.connectors.preset import SHIPPED, load

SEARCH_SERVER = "exa"  # the entry in `servers` that --retriever mcp uses: no source


def _presets(settings: Settings | None) -> dict[str, str]:
    """Each scheme and its preset, configured servers first."""
    servers = settings.servers if settings else {}
    named = {name: s.preset or name for name, s in servers.items() if name != SEARCH_SERVER}
    return named | {name: name for name in SHIPPED if name not in named}


def _prefix(uri: str, settings: Settings | None) -> str | None:
    written, colon, _ = uri.lower().partition(":")
    schemes = (*_presets(settings), gdrive.SCHEME)
    return next((scheme for scheme in schemes if colon and scheme.lower() == written), None)


def scheme_of(uri: str, settings: Settings | None = None) -> str | None:
    """The connector that reads `uri`, or None for a file or a plain web page."""
    if scheme := _prefix(uri, settings):
        return scheme
    if not is_web(uri) and (not re.search(r"#\d+$", uri) or Path(uri).exists()):
        return None
    if gdrive.LINK.fullmatch(uri):
        return gdrive.SCHEME
    for scheme, name in _presets(settings).items():
        preset = load(name)
        configured = settings is not None and scheme in settings.servers
        if preset.read_for(uri, link=True) and (configured or not (preset.public and is_web(uri))):
            return scheme
    return None


async def read(uri: str, settings: Settings, progress: Progress) -> list[Document]:
    """What `uri` names. A wrong name or setting is a `UsageError`, any failure a `SourceError`."""
    shown = without_secrets(uri)
    if (scheme := scheme_of(uri, settings)) is None:
        known = ", ".join(f"{name}:" for name in sorted((*_presets(settings), gdrive.SCHEME)))
        raise UsageError(f"No connector reads {shown}. Use one of {known} or add a server.")
    is_link = _prefix(uri, settings) is None
    target = uri if is_link else uri.partition(":")[2].strip().removeprefix("//")
    try:
        if scheme == gdrive.SCHEME:
            return [await gdrive.read(target, progress)]
        return await _through_server(scheme, target, is_link or is_web(target), settings, progress)
    except SourceError as error:
        reason = str(error).rstrip(".")
        raise SourceError(f"Can't read {shown}: {reason}.", error.transient) from None


async def _through_server(
    scheme: str, target: str, is_link: bool, settings: Settings, progress: Progress
) -> list[Document]:
    presets = _presets(settings)
    preset = load(presets[scheme])
    if not (found := preset.read_for(target, is_link)):
        raise UsageError(f"Can't read {scheme}:{without_secrets(target)}. {preset.usage}")
    serving = (name for name in (scheme, *settings.servers) if presets.get(name) == presets[scheme])
    if not (name := next((name for name in serving if name in settings.servers), None)):
        raise UsageError(
            f"{scheme}: sources need an MCP server. Add one to storm.toml, such as:\n\n"
            f"[servers.{scheme}]\n{preset.example}"
        )
    require("mcp", f"Reading {scheme}: sources")
    from storm.sources.connectors import client, reading

    server = settings.servers[name]
    client.require_consent(name, server, progress, None if presets[name] in SHIPPED else preset)
    async with client.connect(name, server, preset.sign_in) as session:
        return await reading.documents(*found, session, server, progress)
