"""Where a model's name leads: the provider, its address and its key."""

import os
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from storm.core.errors import UsageError
from storm.lm import weights

Provider = Literal["agent", "local", "server", "openai", "anthropic", "gemini", "ollama"]


class Service(NamedTuple):
    url: str
    url_variable: str
    key_variables: tuple[str, ...]


SERVICES: dict[Provider, Service] = {
    "openai": Service("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",)),
    "anthropic": Service(
        "https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)
    ),
    "gemini": Service(
        "https://generativelanguage.googleapis.com/v1beta",
        "GEMINI_BASE_URL",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "ollama": Service("http://127.0.0.1:11434/v1", "OLLAMA_HOST", ()),
}


@dataclass(frozen=True)
class Route:
    provider: Provider
    model: str  # as the provider knows it
    url: str = ""  # safe to print: the password and the query are kept apart
    url_setting: str = "--model"
    key_variables: tuple[str, ...] = ()
    login: str = field(default="", repr=False)
    query: str = field(default="", repr=False)

    @property
    def hosted(self) -> bool:
        return self.provider in ("openai", "anthropic", "gemini")

    @property
    def key(self) -> str:
        keys = (os.environ.get(variable, "").strip() for variable in self.key_variables)
        return next(filter(None, keys), "")

    @property
    def basic(self) -> str:
        return b64encode(self.login.encode()).decode()

    def redact(self, text: str) -> str:
        """A server's words without the secrets that it may echo."""
        values = [value for _, value in parse_qsl(self.query)]
        for secret in (self.key, self.basic, self.login.partition(":")[2], *values):
            text = text.replace(secret, "***") if secret else text
        return text


def resolve(name: str, api_base: str | None) -> Route:
    """With `api_base` every name goes there, so that nothing else is ever contacted."""
    name = name.strip()
    if name.lower() == "agent":  # the caller answers, so nothing is contacted at all
        return Route("agent", "agent")
    if api_base and name:
        return _at("server", name, api_base, "--api-base", ("STORM_API_KEY",))
    kind, _, source = name.partition(":")
    if kind.lower() == "local":
        return Route("local", source or weights.DEFAULT)
    prefix, _, model = name.partition("/")
    for provider, service in SERVICES.items():
        if model and prefix.lower().removesuffix("_chat") == provider:
            url = os.environ.get(service.url_variable) or service.url
            if provider == "ollama" and "://" not in url:  # Ollama's own form: host or host:port
                url = f"http://{url}" if ":" in url else f"http://{url}:11434"
            return _at(provider, model, url, service.url_variable, service.key_variables)
    raise UsageError(
        f"Unknown model '{name}'. Set --model to local, local:REPO_OR_PATH, agent, openai/NAME, "
        "anthropic/NAME, gemini/NAME or ollama/NAME, or give its server with --api-base URL."
    )


def _at(provider: Provider, model: str, url: str, setting: str, keys: tuple[str, ...]) -> Route:
    wrong = UsageError(
        f"{setting} is not a web address. Write it like http://localhost:8000/v1, and "
        "percent-encode any password."
    )
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise wrong from None
    if not valid or "@" in parts.path + parts.query + parts.fragment:
        raise wrong
    login, _, host = parts.netloc.rpartition("@")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    path = path or ("/v1beta" if provider == "gemini" else "/v1")
    address = f"{parts.scheme}://{host}{path}"
    return Route(provider, model, address, setting, keys, unquote(login), parts.query)
