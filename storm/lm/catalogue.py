"""What the price map that ships with DSPy knows of a hosted model. It needs no key or network."""

import os
from typing import Any

from storm.lm.limits import Price
from storm.lm.routes import Route

# DSPy looks for Bedrock's models under only the first of the map's names for it.
_BEDROCK = ("bedrock", "bedrock_converse", "bedrock_mantle")


def use_bundled_prices() -> None:
    """Without this, DSPy downloads a price map."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"


def facts_of(route: Route) -> dict[str, Any]:
    if not route.hosted:
        return {}
    from dspy.clients.model_metadata import model_info

    use_bundled_prices()
    namespaces = _BEDROCK if route.provider == "bedrock" else None
    facts = model_info(route.dspy_provider, route.model, namespaces=namespaces)
    return {key: value for key, value in facts.items() if value}


def price_of(route: Route, stated: tuple[float, float] | None = None) -> Price | None:
    """`stated` is the user's `price` setting, which wins wherever a call can cost money."""
    if stated and route.provider not in ("local", "agent"):
        return Price(*stated)
    facts = facts_of(route)
    rates = [facts.get(f"{side}_cost_per_token") for side in ("input", "output")]
    return None if None in rates else Price(*(1e6 * (rate or 0) for rate in rates))
