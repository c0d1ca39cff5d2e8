"""From what a model sent to an answer that may be used, or else `UnusableReply`."""

import json
import re
import reprlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import BaseModel, ValidationError

from storm.core.errors import UnusableReply
from storm.core.words import split_sentences

Path = tuple[str | int, ...]  # to a value in JSON

# How each family of models opens and closes its reasoning.
_MARKS = (
    *((f"(?i:<{tag}>)", f"(?i:</{tag}>)") for tag in ("think", "thinking", "thought", "reasoning")),
    ("<seed:think>", "</seed:think>"),
    (r"\[THINK]", r"\[/THINK]"),
    ("◁think▷", "◁/think▷"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    (r"<\|channel>", r"<channel\|>"),
)
_OPENING, _CLOSING = map("|".join, zip(*_MARKS, strict=True))
# In backticks a mark is only mentioned.
_THINKING = re.compile(
    rf"""(?<!`)(?:{_OPENING}).*?(?:{_CLOSING}|\Z)
      # The chat template opened it.
      | \A(?:(?!{_OPENING}).)*?(?<!`)(?:{_CLOSING})
      # gpt-oss: all that comes before its final channel, with or without the special tokens.
      | \A.*?(?<!`)<\|channel\|>final(?:\ ?<\|constrain\|>\ ?\w+|\ json)?<\|message\|>
      | \A\s*analysis.*?assistantfinal
      | (?<!`)(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary).*""",
    re.DOTALL | re.VERBOSE,
)
_STRAY_TOKEN = re.compile(
    r"(?<!`)<\|(?:start\|>assistant|(?:end|return|im_end|eot_id|(?:START|END)_RESPONSE)\|>)"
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
_ABOUT_THE_TASK = re.compile(
    r"\b(?:help|assist|comply|fulfill?|provide|answer|generate|do) (?:you )?(?:with )?"
    r"(?:that|this|your)\b|\b(?:that|this|your) request\b|\bas an AI\b",
    re.IGNORECASE,
)
_LOOP = re.compile(r"([^\W\d_].{3,199}?)\1{5,}", re.DOTALL)
# A full stop after a digit or a capital may be the middle of "9.5" or "U.S."
_WHOLE = re.compile(r"""(?:(?<![\dA-Z])\.|[!?。！？।])["'”’)]*(?:\s?\[[\d, ]+\])*\Z""")
_OBJECT = re.compile(r'\{\s*["\']|\[\s*[{"]')
_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")
SHORTEST_LOOP_IN_JSON = 200  # characters. A quote or a row of a table may repeat a few words
_CUT = "it was cut off at the token limit"
_REFUSED = "it was a refusal"


def thinks(reply: str) -> bool:
    return bool(_THINKING.search(reply))


def _visible(reply: str) -> str:
    return _STRAY_TOKEN.sub("", _THINKING.sub("", reply)).strip()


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
    if _REFUSAL.match(answer):
        raise UnusableReply(_REFUSED)
    if _repeats(answer):
        raise UnusableReply("it repeated itself")
    if cut and not _WHOLE.search(answer):
        answer = answer.removesuffix(split_sentences(answer)[-1]).rstrip()
        if not answer:
            raise UnusableReply(_CUT)
        return text(answer, label)
    return answer


def fields(reply: str, outputs: type[BaseModel], cut: bool = False) -> BaseModel:
    """The first JSON value in the reply that fits `outputs`. Broken JSON is never mended.

    The model is shown the error on its second try, so the error says what to correct.
    """
    visible, names = _around_json(reply), list(outputs.model_fields)
    problems: list[tuple[int, str]] = []  # each with the length of the text that it is about
    read_to = 0
    for opening in islice(re.finditer(r"[{\[]", visible), 1 if cut else 200):
        start = opening.start()
        if start < read_to or (problems and visible[:start].rstrip().endswith(("[", ",", '":'))):
            continue  # a part of a value that was broken or wrong
        try:
            value, read_to = json.JSONDecoder(strict=False).raw_decode(visible, start)
        except json.JSONDecodeError as error:
            if _OBJECT.match(visible, start):
                problems.append((len(visible) - start, _where_it_breaks(error)))
                read_to = error.pos
            continue
        except (ValueError, RecursionError):
            break
        if isinstance(value, list) and len(names) == 1 and _stands_alone(visible, opening):
            value = {names[0]: value}
        if not isinstance(value, dict):
            continue
        try:
            parsed = outputs.model_validate(value)
            parsed.model_dump_json()
        except ValidationError as error:
            problems.append((read_to - start, _what_is_wrong(error)))
        except ValueError:
            problems.append((read_to - start, "its JSON has a \\u escape that is no character"))
        else:
            if value.keys() & names:  # where all have defaults, any object would pass
                _check_values(value)
                return parsed
    if cut:
        raise UnusableReply(_CUT)
    if problems:
        raise UnusableReply(max(problems)[1])
    if _REFUSAL.match(visible):
        raise UnusableReply(_REFUSED)
    wanted = f"it held no JSON object with the keys {', '.join(names)}"
    raise UnusableReply(wanted if visible else "it was empty")


def _around_json(reply: str) -> str:
    """Inside whole JSON, a mark of reasoning is a source's text, and stays."""
    before = _THINKING.match(reply := reply.strip())
    for rest in (reply, reply[before.end() :] if before else ""):
        with suppress(ValueError, RecursionError):
            json.loads(bare := _FENCE.sub("", rest).strip(), strict=False)
            return bare
    return _visible(reply)


def _where_it_breaks(error: json.JSONDecodeError) -> str:
    before = " ".join(error.doc[max(error.pos - 60, 0) : error.pos + 1].split())
    return f"its JSON breaks at the end of `{before}` ({error.msg.removesuffix(' at')})"


def _what_is_wrong(error: ValidationError) -> str:
    told = []
    for problem in error.errors()[:3]:
        place = _place(problem["loc"])
        if problem["type"] == "missing":
            told.append(f"the key `{place}` is missing")
        else:
            expected = "Input should be an object" if problem["type"] == "model_type" else None
            found = reprlib.repr(problem["input"])
            told.append(f"`{place}` is {found} ({expected or problem['msg']})")
    more = error.error_count() - len(told)
    return "; ".join(told) + (f"; and {more} more like these" if more else "")


def _place(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _stands_alone(visible: str, opening: re.Match[str]) -> bool:
    """Whether a list is the reply itself, and not a citation marker or part of a broken object."""
    before = visible[: opening.start()]
    return not before or (before.endswith("\n") and not re.search(r"[{\[]", before))


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, step))
    elif value:
        yield path, value


def _check_values(value: Any) -> None:
    """A value may quote someone who is sorry. A refusal is about the task, and says no more."""
    leaves = {path: str(leaf) for path, leaf in _leaves(value)}
    if leaves and all(_REFUSAL.match(it) and _ABOUT_THE_TASK.search(it) for it in leaves.values()):
        raise UnusableReply(_REFUSED)
    for path, leaf in leaves.items():
        if len(leaf) >= SHORTEST_LOOP_IN_JSON and _repeats(leaf, SHORTEST_LOOP_IN_JSON):
            raise UnusableReply(f"`{_place(path)}` repeated itself")
        if re.match(rf"\s*(?:{_OPENING}).*(?:{_CLOSING})", leaf, re.DOTALL):
            raise UnusableReply(f"`{_place(path)}` held reasoning")


def _repeats(answer: str, shortest: int = 0) -> bool:
    sentences = Counter(part for part in split_sentences(answer) if len(part) > 20)
    loops = (len(loop[0]) >= shortest for loop in _LOOP.finditer(answer[-4000:]))
    return max(sentences.values(), default=0) > 3 or any(loops)
