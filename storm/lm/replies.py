"""From what a model sent to an answer that may be used, or else `UnusableReply`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import BaseModel

from storm.core.errors import UnusableReply
from storm.core.words import split_sentences

# Closed, never closed, or opened by the chat template. In backticks the tag is only mentioned.
_THINKING = re.compile(
    r"(?<!`)<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A(?:(?!<think>).)*?(?<!`)</think>",
    re.DOTALL | re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"""\A(?:
        (?:sure(?:\ thing)?|certainly|of\ course|absolutely|okay|alright|(?:great|good)\ question)
            [!,.]\s+
      | (?:here(?:['’]s|\ is|\ are)|below\ (?:is|are))\b[^\n:]{0,160}(?::\s+|\.[ ]*\n\s*)
      | I(?:['’]d|\ would|['’]m|\ am)\ (?:be\ )?(?:happy|glad)\ to\b[^\n.!:]{0,80}[.!:]\s+
    )+""",
    re.IGNORECASE | re.VERBOSE,
)
_SIGN_OFF = re.compile(
    r"\s+(?:I hope th(?:is|at) helps|Hope this helps|Let me know if|Would you like me to)[^\n]*\Z"
)
_FENCED = re.compile(r"\A```(?:text|markdown|md|json)?\n((?:(?!```).)*)\n```\Z", re.DOTALL)
_REFUSAL = re.compile(
    r"""(?:I['’]m\ sorry|I\ am\ sorry|sorry,|I\ apologi[sz]e|as\ an\ AI\b(?:,|\ language|\ assist)
      | (?:unfortunately,\ )?I(?:\ can['’]?t|\ cannot|\ won['’]t|\ must\ decline
            |(?:['’]m|\ am)\ (?:unable|not\ able))\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_LOOP = re.compile(r"([^\W\d_].{3,199}?)\1{5}", re.DOTALL)
# A full stop after a digit or a capital may be the middle of "9.5" or "U.S."
_WHOLE = re.compile(r"""(?:(?<![\dA-Z])\.|[!?。！？।])["'”’)]*(?:\s?\[[\d, ]+\])*\Z""")
_CUT = "it was cut off at the token limit"


def thinks(reply: str) -> bool:
    return bool(_THINKING.search(reply))


def _visible(reply: str) -> str:
    return _THINKING.sub("", reply).strip()


def text(reply: str, label: str, cut: bool = False) -> str:
    """The answer alone. Of a reply that was `cut` at its limit, the whole sentences."""
    echo = re.compile(rf"\A(\*\*)?{re.escape(label)}:(\*\*)?", re.IGNORECASE)
    answer, wrapped = reply, None
    while answer != wrapped:  # the wrappings come in any order
        wrapped = answer
        answer = _SIGN_OFF.sub("", echo.sub("", _PREAMBLE.sub("", _visible(answer))))
        answer = _FENCED.sub(r"\1", answer)
    if not re.search(r"\w", answer):
        raise UnusableReply(_CUT if cut else "it was empty")
    _check(answer)
    if cut and not _WHOLE.search(answer):
        answer = answer.removesuffix(split_sentences(answer)[-1]).rstrip()
        if not answer:
            raise UnusableReply(_CUT)
        return text(answer, label)
    return answer


def fields(reply: str, outputs: type[BaseModel], cut: bool = False) -> BaseModel:
    """The first JSON value in the reply that fits `outputs`. Broken JSON is never mended."""
    visible = _visible(reply)
    names = list(outputs.model_fields)
    for opening in islice(re.finditer(r"[{\[]", visible), 1 if cut else 20):
        try:
            value = json.JSONDecoder(strict=False).raw_decode(visible, opening.start())[0]
            if isinstance(value, list) and len(names) == 1 and _stands_alone(visible, opening):
                value = {names[0]: value}
            parsed = outputs.model_validate(value)
            parsed.model_dump_json()  # refuses an escape that is no character
        except (ValueError, RecursionError):
            continue
        for string in _strings(value):
            _check(string)
        return parsed
    if cut:
        raise UnusableReply(_CUT)
    _check(visible)
    raise UnusableReply("it was not the JSON that was asked for" if visible else "it was empty")


def _stands_alone(visible: str, opening: re.Match[str]) -> bool:
    """Whether a list is the reply itself, and not a citation marker or part of a broken object."""
    before = visible[: opening.start()]
    return not before or (before.endswith("\n") and not re.search(r"[{\[]", before))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _check(answer: str) -> None:
    if _REFUSAL.match(answer):
        raise UnusableReply("it was a refusal")
    sentences = Counter(part for part in split_sentences(answer) if len(part) > 20)
    if max(sentences.values(), default=0) > 3 or _LOOP.search(answer[-4000:]):
        raise UnusableReply("it repeated itself")
