"""What a failed call means, and how to tell the user. The status decides before the words."""

import re
from dataclasses import dataclass
from typing import Literal

from dspy import lm15

from storm.core.errors import ModelError, StormError, UnusableReply, UsageError
from storm.lm.routes import Route
from storm.lm.transport import Disconnected, Unreachable

Kind = Literal[
    "unreachable",
    "hung",
    "failing",  # a 5xx or a dropped connection
    "not set up",  # a cloud's settings or sign-in
    "key",
    "forbidden",
    "payment",
    "rate",
    "over quota",  # one call is larger than a whole minute's allowance
    "no model",
    "no chat server",
    "filtered",
    "out of room",  # the reply reached its cap, which Azure tells as an error
    "cap too high",
    "overflow",
    "invalid",
]
FAILURES = (lm15.LM15Error, Disconnected, TimeoutError)

_BY_STATUS: dict[int, Kind] = {
    401: "key",
    402: "payment",
    403: "forbidden",
    404: "no model",
    408: "failing",
    413: "overflow",
    429: "rate",
}
_OVERFLOW = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too long|too many tokens"
    r"|input token count|max.model.len|`inputs` tokens|maximum (input|prompt) length"
    r"|input tokens exceed",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"(unknown|invalid|no such|not a valid) model|model\b.{0,80}(not found|not exist)"
    r"|model identifier is invalid",
    re.IGNORECASE,
)
# DSPy raises Gemini's blocked prompts and replies as invalid requests, under these codes.
_FILTERED = re.compile(
    r"(?i:content.(filter|policy|management)|invalid_prompt)"
    r"|^(promptFeedback|SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII) "
)
_OUT_OF_ROOM = re.compile(r"output limit was reached", re.IGNORECASE)
_CAP = re.compile(r"max_?(new_|completion_|output_?)?tokens", re.IGNORECASE)
_PROMPT = re.compile(r"\b(input|prompt|messages)", re.IGNORECASE)
_REPLY = re.compile(r"completion|output", re.IGNORECASE)
_TOKENS = re.compile(r"(?<![\w-])\d{4,7}(?![\w-])")


class Overflow(ModelError):
    """The prompt doesn't fit the model's context."""


@dataclass(frozen=True)
class Fault:
    kind: Kind
    reason: str = ""  # the server's own words
    status: int | None = None
    retry_after: float | None = None

    @property
    def counts_the_reply(self) -> bool:
        """Whether the room asked for the reply is part of what didn't fit."""
        return bool(_CAP.search(self.reason) or _REPLY.search(self.reason))

    def highest_cap(self, refused: int) -> int | None:
        """The limit that the server names, rounded down because some name the first one past it."""
        named = [int(number) for number in _TOKENS.findall(self.reason)]
        return max((number // 8 * 8 for number in named if 8 <= number < refused), default=None)


def diagnose(error: Exception) -> Fault:
    if isinstance(error, Disconnected):
        return Fault("unreachable" if isinstance(error, Unreachable) else "failing", str(error))
    if not isinstance(error, lm15.LM15Error):
        return Fault("hung")
    reason = " ".join(error.message.split("\n\n")[0].split())  # DSPy's advice follows the reason
    code, status = str(error.provider_code or ""), error.status
    if not status and re.fullmatch(r"[45]\d\d", code):  # OpenRouter's errors may come with a 200
        status = int(code)
    return Fault(_kind(error, status, f"{code} {reason}"), reason, status, error.retry_after)


def _kind(error: Exception, status: int | None, said: str) -> Kind:
    if isinstance(error, lm15.ConfigurationError):
        return "not set up"
    if isinstance(error, lm15.BillingError):  # by the error's code: OpenAI's comes with a 429
        return "payment"
    if status == 413 and isinstance(error, lm15.RateLimitError):
        return "over quota"
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status and status < 400:
        return "no chat server"
    if status and status > 500:
        return "failing"
    # What is left is a 400, a 422, or a 500, which llama.cpp also gives for a bad request.
    if isinstance(error, lm15.AuthError) or "API key not valid" in said:
        return "key" if status else "not set up"
    if _OUT_OF_ROOM.search(said):
        return "out of room"
    if _CAP.search(said) and _TOKENS.search(said) and not _PROMPT.search(said):
        return "cap too high"
    if _OVERFLOW.search(said):
        return "overflow"
    if _FILTERED.search(said):
        return "filtered"
    if isinstance(error, lm15.UnsupportedModelError) or _NO_MODEL.search(said):
        return "no model"
    if isinstance(error, lm15.RateLimitError):
        return "rate"
    passing = status == 500 if status else isinstance(error, lm15.RETRYABLE_ERRORS)
    return "failing" if passing else "invalid"


def explain(fault: Fault, route: Route, timeout: float) -> StormError:
    server = "The embedded model" if route.provider == "local" else route.url or route.provider
    model, address = route.model, route.url_setting
    reason = "".join(filter(str.isprintable, route.redact(fault.reason)))
    key = route.key_variables[0] if route.key_variables else address
    if route.cloud and not route.key:
        key = "the cloud account that you are signed in to"
    again = "Finished steps are kept: run the command again"
    match fault.kind:
        case "overflow":
            return Overflow(
                f"The context of {model} is too small for a prompt that can't be split "
                f"({reason}). Give its server a larger one, or choose another --model."
            )
        case "filtered":
            return UnusableReply("the provider's content filter refused the prompt")
        case "not set up":
            return UsageError(
                f"{route.provider}/{model} is not set up ({reason}). docs/models.md lists what "
                "each provider needs."
            )
        case "unreachable" if route.provider == "local":
            text = f"{server} has stopped, perhaps for lack of memory. {again}."
        case "unreachable":
            text = (
                f"Can't reach {server} ({reason}). Check the connection and any proxy, that the "
                f"server is running, and {address}."
            )
        case "hung":
            text = (
                f"{server} gave no answer in {timeout:g} s, twice. {again}, with a higher timeout "
                "in storm.toml if the model is only slow."
            )
        case "key" if route.cloud and not route.key:
            text = f"{server} refused the sign-in for {model} ({reason}). Check {key}."
        case "key":
            # Not the server's words: they often show a part of the key.
            cause = "refused the key" if route.key or route.login else "wants a key"
            text = f"{server} {cause} for {model} ({fault.status}). Check {key}."
        case "forbidden":
            text = f"{server} forbids the use of {model} (403: {reason}). Check {key}."
        case "payment":
            text = f"{server} wants payment ({reason}). {again} once there is credit."
        case "rate":
            text = (
                f"{server} keeps limiting the rate ({reason}). {again} later, or with a lower "
                "concurrency or requests_per_minute in storm.toml."
            )
        case "over quota":
            text = (
                f"{server} allows this account no call of this size ({reason}). {again} with a "
                "higher quota, or with --model-size small."
            )
        case "no model":
            pull = f"Run `ollama pull {model}`, or check" if route.provider == "ollama" else "Check"
            text = (
                f"{server} has no model '{model}' ({reason}). {pull} --model (or STORM_MODEL, or "
                f"storm.toml) and {address}."
            )
        case "no chat server":
            text = (
                f"{server} answers, but not as a chat server does. Check {address}; the address "
                "usually ends in /v1."
            )
        case "failing":
            text = f"{server} keeps failing ({reason}). {again} later."
        case _:
            text = f"{server} refused the request ({reason}). Check --model and {address}."
    return ModelError(text)
