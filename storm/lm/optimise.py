"""For DSPy's optimisers: a model by storm's name for it, prompted as storm prompts it."""

import dspy

from storm.core import extras
from storm.lm import engine, routes
from storm.lm.adapter import LeanAdapter
from storm.lm.catalogue import use_bundled_prices

__all__ = ["LeanAdapter", "language_model"]

PREFIXES = {"local": "hosted_vllm", "server": "hosted_vllm", "ollama": "ollama_chat"}
PREFIXES |= {name: name for name in ("openai", "anthropic", "gemini")}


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
    # With no key at all, DSPy would look for some other in the environment, or sign in to a cloud.
    reach = {"api_base": url, "api_key": key if route.cloud else key or "none"}
    prefix = PREFIXES.get(route.provider)
    return dspy.LM(
        f"{prefix}/{model}" if prefix else f"{route.dspy_provider}:{model}",
        temperature=None if route.hosted else 0,
        max_tokens=max_tokens,
        cache=False,
        **{option: value for option, value in reach.items() if value},
    )
