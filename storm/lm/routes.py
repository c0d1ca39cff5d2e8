"""Where a model's name leads: the provider, its address and its key."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from storm.core.errors import UsageError
from storm.lm import weights

Provider = str  # "agent", "local", "server", or a key of SERVICES


class Service(NamedTuple):
    dspy_provider: str
    key_variables: tuple[str, ...]
    url_variables: tuple[str, ...]
    url: str = ""  # empty where DSPy knows it, or builds it from the cloud's own settings
    for_claude: str = ""  # a cloud serves Claude in Anthropic's protocol
    cloud: bool = False  # without a key, DSPy signs in as the cloud's own tools do


def _usual(name: str, dspy_provider: str = "") -> Service:
    urls = (f"{name}_BASE_URL", f"{name}_API_BASE")
    return Service(dspy_provider or name.lower(), (f"{name}_API_KEY",), urls)


# Names are LiteLLM's, which users know. They are listed here because DSPy is slow to import.
SERVICES: dict[Provider, Service] = {
    "openai": Service(
        "openai", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL",), "https://api.openai.com/v1"
    ),
    "anthropic": Service(
        "anthropic", ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL",), "https://api.anthropic.com/v1"
    ),
    "gemini": Service(
        "gemini",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("GEMINI_BASE_URL",),
        "https://generativelanguage.googleapis.com/v1beta",
    ),
    "ollama": Service("ollama", (), ("OLLAMA_HOST",), "http://127.0.0.1:11434/v1"),
    "azure": Service(
        "azure-chat",
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
        cloud=True,
    ),
    "bedrock": Service(
        "bedrock-chat",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        ("AWS_BEDROCK_RUNTIME_ENDPOINT",),
        for_claude="bedrock-anthropic",
        cloud=True,
    ),
    "vertex_ai": Service(
        "vertex", (), ("VERTEXAI_API_BASE",), for_claude="vertex-anthropic", cloud=True
    ),
    "deepinfra": _usual("DEEPINFRA"),
    "deepseek": _usual("DEEPSEEK"),
    "fireworks_ai": _usual("FIREWORKS"),
    "groq": _usual("GROQ"),
    "moonshot": _usual("MOONSHOT", "moonshotai"),
    "openrouter": _usual("OPENROUTER"),
    "together_ai": _usual("TOGETHER"),
    "xai": _usual("XAI"),
    "zai": _usual("ZAI"),
}


@dataclass(frozen=True)
class Route:
    provider: Provider
    model: str  # as the provider knows it
    url: str = ""  # safe to print: the password and the query are kept apart. Empty: DSPy's own
    url_setting: str = "--model"
    key_variables: tuple[str, ...] = ()
    login: str = field(default="", repr=False)
    query: str = field(default="", repr=False)

    @property
    def hosted(self) -> bool:
        return self.provider in SERVICES and self.provider != "ollama"

    @property
    def cloud(self) -> bool:
        return self.hosted and SERVICES[self.provider].cloud

    @property
    def dspy_provider(self) -> str:
        if not (service := SERVICES.get(self.provider)):
            return ""
        return ("claude" in self.model and service.for_claude) or service.dspy_provider

    @property
    def dialect(self) -> str:
        """Whose rules a request must keep, whichever cloud serves the model."""
        name = self.dspy_provider
        return {"azure-chat": "openai", "vertex": "gemini"}.get(name, name.rpartition("-")[2])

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
        # AWS answers a wrong signature with the headers that it expected to be signed.
        return re.sub(r"(?<=x-amz-security-token:)\S+", "***", text)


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
        if model and prefix.lower().removesuffix("_chat") in (provider, provider.split("_")[0]):
            setting = next(filter(os.environ.get, service.url_variables), service.url_variables[0])
            if not (url := os.environ.get(setting) or service.url):
                return Route(provider, model, "", setting, service.key_variables)
            if provider == "ollama" and "://" not in url:  # Ollama's own form: host or host:port
                url = f"http://{url}" if ":" in url else f"http://{url}:11434"
            return _at(provider, model, url, setting, service.key_variables)
    raise UsageError(
        f"Unknown model '{name}'. Set --model to local, local:REPO_OR_PATH, agent, or a provider "
        f"and a name, as in openai/NAME. The providers are {', '.join(sorted(SERVICES))}. For any "
        "other, give its OpenAI-compatible address with --api-base URL."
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
    if not path and not (provider in SERVICES and SERVICES[provider].cloud):
        path = "/v1beta" if provider == "gemini" else "/v1"
    address = f"{parts.scheme}://{host}{path}"
    return Route(provider, model, address, setting, keys, unquote(login), parts.query)
