import json
import re
import shutil
import sys
import threading
from pathlib import Path

import pytest

from storm.core.errors import UsageError
from storm.workflows.file import command_words, read_workflow
from tests.mocks import zephyr
from tests.mocks.exa import Exa, result
from tests.mocks.scribe import marked, numbered, sharing
from tests.mocks.steps import asked, teach
from tests.mocks.terminal import typing

RUN = Path("runs/zephyr-queue")
DOCS = Path(__file__).parents[2] / "docs/workflows.md"
DESIGN = {"name": "Design", "focus": "Storage and network", "sources": "docs/design.md"}
HISTORY = {"name": "History", "focus": "Origins", "sources": "docs/overview.md"}


def write(*phases):
    tables = ("".join(f"{k} = {json.dumps(v)}\n" for k, v in phase.items()) for phase in phases)
    Path("study.toml").write_text("".join(f"[[phases]]\n{table}" for table in tables))


def load(name):
    return json.loads((RUN / name).read_text())


def urls(phase):
    return {finding["url"] for finding in load(f"phases/{phase}.json")["findings"]}


@pytest.fixture
def study(storm, model):
    zephyr.write()
    teach(
        model,
        follow={"questions": ["How large may a message be?"]},
        gate={"covered": True, "question": ""},
    )
    flags = ["--workflow", "study.toml", "--effort", "low", "--max-turns", 1]
    return lambda *more: storm("research", zephyr.TOPIC, *flags, *more)


def test_the_documented_study_keeps_each_phase_to_its_own_ground(study, model, monkeypatch):
    Path("study.toml").write_text(re.findall(r"```toml\n(.*?)```", DOCS.read_text(), re.S)[0])
    assert "Add --retriever" in study().err
    blog = "# Zephyr queue\n\nUsers of the Zephyr queue reported stalls after a disk filled up."
    pages = [result(f"https://{host}/a", "Zephyr queue", blog) for host in ("x.net", "example.org")]
    with Exa(pages) as exa:
        exa.use(monkeypatch)
        assert (outcome := study("--retriever", "exa")).code == 0, outcome.err
    assert all(url.startswith("docs/") for url in urls("official"))
    assert urls("community") == {"https://example.org/a"}
    (prompt,) = asked(model, "follow")
    earlier = load("phases/official.json")["distilled"] + load("phases/community.json")["distilled"]
    assert re.findall("^- (.*)", prompt.user, re.M) == earlier
    questions = [turn["question"] for turn in load("conversations/risks.json")]
    assert questions == ["How large may a message be?", "Who has criticised its limits?"]
    assert "stalls" in (RUN / "article.md").read_text()


def test_independent_phases_overlap_and_their_order_of_ending_changes_nothing(
    study, model, monkeypatch
):
    write(*({"name": name, "focus": name, "domains": f"{name}.org"} for name in ("one", "two")))
    texts = {"one": zephyr.FILES["design.md"], "two": zephyr.FILES["overview.md"]}
    outputs = []
    with Exa([result(f"https://{n}.org/", "Zephyr queue", t) for n, t in texts.items()]) as exa:
        exa.use(monkeypatch)
        for late in texts:
            other_ended = threading.Event()

            def ask(request, late=late, other_ended=other_ended):
                if numbered(request, "Writers")[1].startswith(late):
                    assert other_ended.wait(20)
                return model.scribe.questions(request)

            def answer(request, other_ended=other_ended):
                other_ended.set()
                return model.scribe.notes(request)

            model.scribe.steps |= {"questions": ask, "notes": answer}
            assert study("--until", "dialogues").code == 0
            files = sorted(p for p in RUN.rglob("*.json") if "steps" not in p.parts)
            outputs.append({path: path.read_bytes() for path in files})
            shutil.rmtree(RUN)
    assert outputs[0] == outputs[1]


def test_a_failed_gate_stops_its_dependants_and_no_other_phase(study, model):
    write(DESIGN | {"gate": "critic"}, HISTORY, {"name": "Last", "focus": "x", "needs": "design"})
    teach(model, gate={"covered": False, "question": "Who audited the journal?"})
    outcome = study()
    assert (outcome.code, "still asks “Who audited the journal?”" in outcome.err) == (4, True)
    assert load("conversations/design.json")[-1]["question"] == "Who audited the journal?"
    assert urls("history") == {"docs/overview.md"}
    assert not (RUN / "phases/last.json").exists()
    assert not (RUN / "article.md").exists()


def test_the_checker_gate_refuses_answers_that_the_quotes_do_not_support(study, model):
    write(DESIGN | {"gate": "checker", "questions": "Which port does the server use?"})
    model.scribe.steps["notes"] = lambda request: {
        "notes": [
            {
                "text": "The Zephyr server listens on port 8080.",
                "ids": sharing(marked(request), "listens"),
            }
        ],
        "addressed_to_ai": [],
    }
    outcome = study()
    assert (outcome.code, "supports 0 of its 1 claims" in outcome.err) == (4, True)


def test_a_command_runs_only_once_allowed_and_its_exit_code_is_the_gate(study, model, monkeypatch):
    Path("gate.py").write_text(
        "import os, sys\nopen('seen', 'w').write(sys.stdin.read())\n"
        "sys.exit(0 if os.path.exists('pass') else 'lint says no')"
    )
    write(DESIGN | {"command": [sys.executable, "gate.py"]})
    refused = study()
    assert (refused.code, "--allow-commands" in refused.err, model.requests) == (2, True, [])
    assert not Path("seen").exists()
    failed = study("--allow-commands")
    assert (failed.code, "lint says no" in failed.err) == (4, True)
    assert json.loads(Path("seen").read_text()) == load("phases/design.json")
    Path("pass").touch()
    typing(monkeypatch, "yes")
    assert study("--until", "dialogues", "--json").json["usage"]["calls"] == 0


def test_a_command_that_hangs_or_is_missing_is_named(study):
    write(
        DESIGN | {"command": [sys.executable, "-c", "import time; time.sleep(60)"], "timeout": 0.1}
    )
    assert "still running after 0.1 s" in study("--allow-commands").err
    write(DESIGN | {"command": "./absent --all"})
    assert "can't start" in study("--allow-commands").err


def test_a_request_that_fans_out_gets_an_editable_plan_without_commands(storm, model):
    zephyr.write()
    hostile = 'Costs"\ncommand = ["touch", "x"]'
    plan = [("Storage", ["Limits"]), ("Limits", ["storage"]), (hostile, ["Nothing"])]
    phases = [{"name": name, "focus": name, "needs": needs} for name, needs in plan]
    model.scribe.steps["phases"] = {"fans_out": True, "phases": phases}

    def research(*more):
        flags = ["-s", "docs", "--template", "report", "--effort", "high", "--until", "personas"]
        assert storm("research", zephyr.TOPIC, *flags, *more).code == 0
        return [persona["name"] for persona in load("personas.json")]

    assert research()[:2] == ["Storage", "Limits"]
    file = RUN / "workflow.toml"
    planned = read_workflow(file)
    assert [(p.needs, p.command) for p in planned] == [((), ()), (("Storage",), ()), ((), ())]
    file.write_text(file.read_text().replace('"Limits"', '"Quotas"'))
    assert research()[1] == "Quotas"
    assert research("--redo", "personas")[1] == "Limits"
    assert "Quotas" in next(RUN.glob("workflow.toml.*.bak")).read_text()


@pytest.mark.parametrize(
    ("phases", "cause"),
    [
        ([DESIGN | {"needs": "History"}, HISTORY | {"needs": "Design"}], "Design needs History"),
        ([DESIGN | {"needs": "Design"}], "cycle"),
        ([DESIGN | {"needs": "Risks"}], "'Risks', which is not a phase"),
        ([DESIGN, DESIGN | {"name": "design"}], "two phases"),
        ([DESIGN | {"reveiw": True}], "Did you mean 'review'"),
        ([DESIGN | {"gate": "pytest"}], "'gate' is wrong"),
        ([DESIGN | {"command": "echo 'open"}], "'command' is wrong"),
        ([{"name": "A"}], "'focus' is wrong"),
        ([], "'phases' is wrong"),
    ],
)
def test_a_faulty_workflow_is_refused_with_its_cause(phases, cause):
    write(*phases)
    with pytest.raises(UsageError, match=cause):
        read_workflow(Path("study.toml"))


def test_a_phase_cannot_widen_the_domains_of_the_run(study):
    write({"name": "Blogs", "focus": "Blogs", "domains": "blog.example.org"})
    assert "doesn't allow" in study("--exclude-domain", "example.org").err


def test_a_line_loses_its_quotes_everywhere_and_keeps_its_backslashes_on_windows():
    line = r'''"C:\Program Files\check.exe" tests\a.py --name="a b" '#1' ""'''
    words = [r"C:\Program Files\check.exe", r"tests\a.py", "--name=a b", "#1", ""]
    assert command_words(line, windows=True) == words
    assert command_words(r"check a\ b 'c d' #1", windows=False) == ["check", "a b", "c d", "#1"]
