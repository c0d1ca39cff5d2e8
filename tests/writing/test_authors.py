"""Which Author a model gets, and what holds for both."""

from pathlib import Path

import pytest

from storm.stages.program import Program
from tests.mocks.scribe import step_of

SMALL, LARGE = {"ask", "opening"}, {"notes", "sections"}


def at_work(model):
    return set(map(step_of, model.requests)) & (SMALL | LARGE)


@pytest.mark.parametrize(
    ("context", "flags", "steps"),
    [
        (None, [], LARGE),
        (16_000, [], LARGE),
        (15_999, [], SMALL),
        (15_999, ["--model-size", "LARGE"], LARGE),
        (128_000, ["--model-size", "small"], SMALL),
    ],
)
def test_the_servers_context_decides_unless_the_user_does(research, model, context, flags, steps):
    model.context = context
    flags = [*flags, "--max-perspectives", 0, "--max-turns", 1]
    research.succeeds(*flags)
    assert at_work(model) == steps
    model.context = None  # a repeated run needs no server
    assert research.succeeds(*flags)["usage"]["calls"] == 0


@pytest.mark.parametrize(
    ("usual", "stages", "steps"),
    [
        ("wide", ["dialogues"], {"ask", "sections"}),
        ("wide", ["article"], {"notes", "opening"}),
        ("wide", ["ingest", "outline"], LARGE),
        ("narrow", ["synthesis", "outline"], SMALL),
    ],
)
def test_each_stage_gets_the_author_of_its_model(
    research, model, monkeypatch, usual, stages, steps
):
    sizes = {"wide": 128_000, "narrow": 8192}
    model.pages["/v1/models"] = {"data": [{"id": k, "max_model_len": v} for k, v in sizes.items()]}
    [other] = sizes.keys() - {usual}
    monkeypatch.delenv("STORM_MODEL")
    own = "".join(f'{stage} = "{other}"\n' for stage in stages)
    Path("storm.toml").write_text(f'model = "{usual}"\n[models]\n{own}')
    research.succeeds()
    assert at_work(model) == steps
    for name, step in [("narrow", "theme"), ("wide", "outline")]:
        assert {request["model"] for request in research.asked(step)} <= {name}
    assert all(fact in research.text for fact in ("9443", "Gothenburg", "prevent the loss"))


@pytest.mark.parametrize("size", ["large", "small"])
def test_code_takes_no_word_out_of_a_sentence(research, size):
    Path("docs/office.md").write_text(
        "# Zephyr queue support\n\nThe Zephyr queue help desk is closed on Monday.\n\n"
        "On Bloody Sunday the Zephyr queue carried 40 news alerts.\n"
    )
    research.succeeds("--model-size", size)
    assert "closed on Monday.[" in research.text.replace("indeed ", "")
    assert "\nOn Bloody Sunday the Zephyr" in research.text


@pytest.mark.parametrize(
    ("tuned", "size", "warns"),
    [
        (["dialogues.reword"], "large", True),
        (["dialogues.reword"], "small", False),
        (["dialogues.reword", "large.write"], "large", False),
        (["personas.propose"], "large", False),
    ],
)
def test_tuning_that_the_large_author_passes_over_is_named(research, tuned, size, warns):
    program = Program()
    for step in map(dict(program.named_predictors()).get, tuned):
        step.signature = step.signature.append_instructions("Be exact.")
    program.save("tuned.json")
    Path("storm.toml").write_text('program = "tuned.json"')
    warnings = research.succeeds("--model-size", size, "--until", "ingest")["warnings"]
    assert ["tuned.json" in text and tuned[0] in text for text in warnings] == [True] * warns
