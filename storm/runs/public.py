"""Settings as they may be stored: without keys, tokens and passwords."""

from typing import Any

from storm.core.settings import Settings
from storm.core.urls import without_secrets


def public(settings: Settings) -> dict[str, Any]:
    values = settings.model_dump(mode="json", exclude={"servers"})
    if settings.api_base:  # gateways take a key under any name in the query
        address, _, query = settings.api_base.strip().partition("?")
        kept = [pair for pair in query.split("&") if pair.startswith("api-version=")]
        values["api_base"] = "?".join([address, *kept])
    return {name: _cleaned(value) for name, value in values.items()}


def _cleaned(value: Any) -> Any:
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value
