"""A real run, replayed: a large model gave the replies, through `--model agent`.

The sources are invented. When a change to the method leaves these replies unfit, answer a new run
on them and store each round's replies in `replies.json`.
"""

import json
import shutil
from pathlib import Path

from storm.runs.folder import Run
from tests.mocks.agent import request_in
from tests.mocks.scribe import step_of

HERE = Path(__file__).parent
COMMAND = ("research", "Wendmouth Barrier", "-s", "sources", "--effort", "low")


def test_a_large_models_replies_become_the_article_that_they_did(storm):
    shutil.copytree(HERE / "sources", "sources")
    for recorded in json.loads((HERE / "replies.json").read_text("utf-8")):
        calls = storm(*COMMAND, "--model", "agent", "--json").json["calls"]
        for call, (step, reply) in zip(calls, recorded, strict=True):
            assert step_of(request_in(Path(call["prompt"]).read_text("utf-8"))) == step
            Path(call["reply"]).write_text(json.dumps(reply), "utf-8")

    outcome = storm(*COMMAND, "--model", "agent", "--json")
    text = Path(outcome.json["article"]).read_text("utf-8")
    assert text == (HERE / "article.md").read_text("utf-8")
    assert "£84 million, whereas" in text.partition("## Where sources disagree")[2]
    assert not any(stray in text for stray in ("cover.example", "insurance", "doping"))
    aside, addressed = outcome.json["warnings"]
    assert "Set aside" in aside and "turf.example" in aside
    assert "addresses an AI system" in addressed and "gazette.example" in addressed

    study = Run(Path(outcome.json["run_dir"])).study()
    shown = {text for log in study.conversations for turn in log.turns for text in turn.snippets}
    assert {item.quote for item in study.article.evidence()} <= shown
