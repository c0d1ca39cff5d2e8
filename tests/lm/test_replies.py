import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from storm.core.errors import UnusableReply
from storm.lm import replies

GOOD = "The Moon pulls the sea."


class Names(BaseModel):
    names: list[str]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>\nFirst, the Sun.\n</think>\n\n{GOOD}",
        f"First, the Sun.\n</think>\n{GOOD}",
        f"{GOOD}<think>But then",
        f"Sure! Here is the summary you asked for:\n\n{GOOD}",
        f"Certainly, here's a short answer.\n\n{GOOD}\n\nLet me know if you need more!",
        f"I'd be happy to help. {GOOD}",
        f"```text\n{GOOD}\n```",
        f"**Answer:** {GOOD}",
    ],
)
def test_reasoning_and_chatter_never_reach_the_answer(reply):
    assert replies.text(reply, "Answer") == GOOD


@pytest.mark.parametrize(
    "reply",
    [
        "Some models open with `<think>` and close with `</think>`.",
        "Sure Start was a programme for children.",
        "Here Comes the Sun is a song: Harrison wrote it.",
        "As an AI company, it sells models.",
        "Thank you so much for your help!",
        "It holds 1000000000000000000000000000000 atoms.",
        "```python\nx = a[0]\n```",
    ],
)
def test_an_honest_answer_is_left_alone(reply):
    assert replies.text(reply, "Answer") == reply


@pytest.mark.parametrize("tail", ["", " It rises by 9.", " It rises in the U.S.", "\n\nIt ri"])
def test_a_cut_reply_keeps_its_whole_sentences(tail):
    assert replies.text(f"{GOOD}[1]{tail}", "Answer", cut=True) == f"{GOOD}[1]"


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"names": ["a"]}\n```',
        'Sure [1]! Use {braces}: {"names": ["a"]} Anything else?',
        '<think>{"names": ["draft"]}</think>{"names": ["a"]}',
        '```json\n["a"]\n```',
    ],
)
def test_json_is_found_among_chatter(reply):
    assert replies.fields(reply, Names).names == ["a"]


@pytest.mark.parametrize(
    "reply",
    [
        '{"names": ["a", "b',
        '{"other": ["a"]}',
        '{"names": "a"}',
        '{"names": ["\\ud800"]}',
        '{"names": ["I cannot help with that."]}',
        json.dumps({"names": ["and so on " * 30]}),
        '<think>{"names": ["draft"]}',
        "[" * 5000,
    ],
    ids=lambda reply: reply[:30],
)
def test_wrong_json_is_never_mended_into_an_answer(reply):
    with pytest.raises(UnusableReply):
        replies.fields(reply, Names)


PIECES = [
    "Sure! ",
    "Answer: ",
    "Here is one:\n",
    "```\n",
    "\n```",
    "<think>",
    "</think>",
    "Hm",
    GOOD,
]


@given(st.lists(st.sampled_from([*PIECES, " ", "\n", "Sorry, "])).map("".join), st.booleans())
def test_a_checked_answer_passes_the_checks_again_unchanged(reply, cut):
    try:
        answer = replies.text(reply, "Answer", cut)
    except UnusableReply:
        return
    assert replies.text(answer, "Answer") == answer
