"""The caller of `--model agent`: it gives a mock model nothing but a prompt's text."""

import json
import re
from pathlib import Path

from tests.mocks.chat import Request


def request_in(prompt: str) -> Request:
    before, _, after = prompt.partition("\n\n# Input\n")
    task, _, form = after.rpartition("\n\n# Reply\n")
    schema = re.search(r"in this schema:\n(.*)", form)
    return Request(
        messages=[{"role": "system", "content": before}, {"role": "user", "content": task}],
        response_format={"json_schema": schema and {"schema": json.loads(schema[1])}},
    )


def answer(calls, reply) -> list[Request]:
    requests = [request_in(Path(call["prompt"]).read_text("utf-8")) for call in calls]
    for call, request in zip(calls, requests, strict=True):
        Path(call["reply"]).write_text(reply(request), "utf-8")
    return requests


def to_the_end(command, reply):
    """Runs the command until it needs no reply. Gives its outcome, and each round's requests."""
    rounds = []
    while (outcome := command()).code == 6:
        rounds.append(answer(outcome.json["calls"], reply))
        assert len(rounds) <= 20
    return outcome, rounds
