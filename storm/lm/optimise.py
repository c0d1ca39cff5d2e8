"""For DSPy's optimisers: a model by storm's name for it, prompted as storm prompts it."""

import dspy

from storm.core import extras
from storm.lm import engine, routes
from storm.lm.adapter import LeanAdapter
from storm.lm.wire import use_bundled_prices

__all__ = ["LeanAdapter", "language_model"]

PREFIXES = {"local": "hosted_vllm", "server": "hosted_vllm", "ollama": "ollama_chat"}


def language_model(
    name: str = "local", api_base: str | None = None, max_tokens: int | None = None
) -> dspy.LM:
    """A plain `dspy.LM`, with none of a run's step store, limiter or budget."""
    use_bundled_prices()
    route = routes.resolve(name, api_base)
    model, url, key = route.model, route.url, route.key
    if route.provider == "local":
        extras.require("local", "The embedded model")
        local = engine.start(route.model)
        model, url, key = "local", local.url, local.key
    return dspy.LM(
        f"{PREFIXES.get(route.provider, route.provider)}/{model}",
        api_base=url,
        api_key=key or "none",  # or DSPy would look for some other key in the environment
        temperature=None if route.hosted else 0,
        max_tokens=max_tokens,
        cache=False,
    )
