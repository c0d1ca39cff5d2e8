import json
from pathlib import Path

import storm
from storm.core.steering import FILE, Steer, Steering
from storm.runs.folder import Run
from tests.mocks import zephyr

FOLDER = Path("runs/zephyr-queue")


def steer(*new):
    run = Run(FOLDER)
    steers = (Steer(action=action, subject=subject) for action, subject in new)
    run.write(FILE, Steering(steers=(*run.steering().steers, *steers)))


def research():
    return storm.research(zephyr.TOPIC, sources="docs", effort="low", max_turns=3)


def asked():
    return {
        c.persona.name: [turn.question for turn in c.turns] for c in Run(FOLDER).conversations()
    }


def test_steering_is_taken_up_at_the_next_round_and_again_there_on_a_rerun(model):
    zephyr.write()

    def questions(request):
        if not (FOLDER / FILE).exists():  # while the first round is under way
            steer(("ask", "Who pays?"), ("dismiss", "Historian"), ("add", "Lawyer"))
            steer(("exclude", "docs/design.md"))
        return model.scribe.questions(request)

    model.scribe.steps["questions"] = questions
    text, logs = research().article.read_text(), asked()
    assert (logs["You"], len(logs["Historian"]), len(logs["Engineer"]) > 1) == (
        ["Who pays?"],
        1,
        True,
    )
    assert logs["Lawyer"]
    assert any("design.md" in log.read_text() for log in FOLDER.glob("conversations/*"))
    assert "design.md" not in text
    again = research()
    assert (again.usage.calls, again.article.read_text(), asked()) == (0, text, logs)

    steer(("ask", "Who started it?"), ("ask", "Where?"))
    research()
    assert asked() == logs | {"You": ["Who pays?", "Who started it?", "Where?"]}
    assert json.loads((FOLDER / "run.json").read_text())["steered"] == 6
    assert research().usage.calls == 0
