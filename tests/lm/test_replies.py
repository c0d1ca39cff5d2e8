import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from storm.core.errors import UnusableReply
from storm.lm import replies

GOOD = "The Moon pulls the sea."
HARMONY = (
    '<|channel|>analysis<|message|>Say {"names": ["draft"]}.<|end|>'
    "<|start|>assistant<|channel|>final<|message|>"
)


class Names(BaseModel):
    names: list[str]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>\nFirst, the Sun.\n</think>\n\n{GOOD}",
        f"First, the Sun.\n</think>\n{GOOD}",
        f"{GOOD}<think>But then",
        f"[THINK]A short reply is wanted.[/THINK]{GOOD}",
        f"A short reply is wanted.[/THINK]{GOOD}",
        f"{HARMONY}{GOOD}<|return|>",
        f"<|start|>assistant<|channel|>final<|message|>{GOOD}<|end|>",
        f"analysisA short reply is wanted.assistantfinal{GOOD}",
        f"<|channel>thought\nA short reply.<channel|>{GOOD}",
        f"◁think▷A short reply.◁/think▷{GOOD}<|im_end|>",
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
        "He said: we [think] it is safe.",
        "Its replies open with `<|channel|>analysis` or `[THINK]`.",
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
        '[THINK]{"names": ["draft"]}[/THINK]{"names": ["a"]}',
        HARMONY + '{"names": ["a"]}<|return|>',
        'The form is {"names": [...]}, so:\n{"names": ["a"]}',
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
        '<|channel|>analysis<|message|>Perhaps {"names": ["draft"]}',
        '{"names": ["<think>Hm.</think>a"]}',
        '{"all": [{"names": ["a"]}, oops, {"names": ["b"]}]}',
        "[" * 5000,
    ],
    ids=lambda reply: reply[:30],
)
def test_wrong_json_is_never_mended_into_an_answer(reply):
    with pytest.raises(UnusableReply):
        replies.fields(reply, Names)


@pytest.mark.parametrize(
    "names",
    [
        ["I cannot recall the meeting, she told the court."],
        ["Sorry, Wrong Number is a film of 1948."],
        ["I can't help with that, the assistant told its user.", GOOD],
        ["The crowd sang: never never never never never never again."],
        ["The model opens with <think> and closes with </think>.", "Mistral's opens with [THINK]."],
    ],
)
@pytest.mark.parametrize("before", ["", "<think>Hm.</think>\n", HARMONY])
def test_a_value_may_quote_anything(names, before):
    assert replies.fields(before + json.dumps({"names": names}), Names).names == names


class Note(BaseModel):
    text: str
    ids: list[int]


class Notes(BaseModel):
    notes: list[Note]
    done: bool


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"notes": []}', "the key `done` is missing"),
        ('{"notes": [{"text": "A"}], "done": true}', r"the key `notes\[0\].ids` is missing"),
        (
            'See [1]: {"notes": [{"text": "A", "ids": [1, "s2"]}], "done": true}',
            r"`notes\[0\].ids\[1\]` is 's2' .*valid integer",
        ),
        ('{"notes": ["A"], "done": true}', r"`notes\[0\]` is 'A' .*an object"),
        ('{"notes": [1, 2, 3, 4, 5], "done": true}', "and 2 more"),
        ('{"notes": [{"text": "He said "no" twice", "ids": []}]}', 'breaks .*He said "n` .*delim'),
        ('{"notes": [{"text": "A', "breaks .*Unterminated string"),
        ("The tide is high.", "no JSON object with the keys notes, done"),
        ("I'm sorry, but I can't.", "refusal"),
        (
            json.dumps({"notes": [{"text": "and so on " * 30, "ids": []}], "done": True}),
            r"`notes\[0\].text` repeated itself",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_wrong_json_is_told_what_to_correct(reply, reason):
    with pytest.raises(UnusableReply, match=reason):
        replies.fields(reply, Notes)


PIECES = [
    "[THINK]",
    "[/THINK]",
    "<|end|>",
    HARMONY,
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
