"""A sample of every stored format, made by today's storm: `python -m tests.formats.samples DIR`.

A released version's samples are never made again, because later versions must open them as they
are. When a format's number goes up, add a folder beside the old one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import dspy
import pytest

from storm import knowledge
from storm.cli.app import main
from storm.core import consent, steering
from storm.core.events import StageStarted
from storm.core.paths import shipped, write_atomic
from storm.core.progress import Progress
from storm.knowledge import memory
from storm.runs.folder import Run
from storm.stages.program import Program
from storm.web.tasks import EVENTS, JOB, JobRecord, Task
from tests.mocks import blocks, exa, zephyr
from tests.mocks.chat import ChatServer
from tests.mocks.editor import Editor
from tests.mocks.scribe import Scribe, numbered, sharing
from tests.pages import test_code as relay

RUN = Path("runs/zephyr-queue")
RESEARCH = ("research", zephyr.TOPIC, "-s", "docs", "--retriever", "exa", "--vault", "notes")
STUDY = ("research", "Zephyr server", "--workflow", "study.toml", "--until", "dialogues")
PHASE = Path("runs/zephyr-server/phases/official.json")
SURVEY = "A survey in 2024 found that 61 firms run the Zephyr queue in production."
FILES = {
    "storm.toml": """effort = "low"
max_perspectives = 1
max_turns = 1
personas = ["auditor"]
context = "For operators"
exclude_domains = ["example.org"]
max_sources = 5
on_error = "abort"
concurrency = 4
max_tokens = 100000
price = [1.0, 4.0]

[models]
article = "mock"

[servers.crm]
command = ["crm-server", "--read-only"]
env = { TOKEN = "${CRM_TOKEN}" }
preset = "crm.toml"

[build]
index = "wiki/index.md"
max_age = "2w"
min_words = 20

[[pages]]
topic = "Zephyr queue"
output = "wiki/zephyr.md"
sources = ["docs/design.md", "docs/overview.md"]
""",
    "personas/auditor.toml": """name = "Auditor"
perspective = "Network security"
rationale = "The queue holds payments."
""",
    "study.toml": """format = 1

[[phases]]
name = "Official"
focus = "Design and storage"
sources = ["docs/design.md"]
questions = ["Which port does the Zephyr server listen on?"]
command = ["git", "--version"]

[[phases]]
name = "Risks"
focus = "Running it in production"
needs = ["Official"]
questions = ["How do clients of the Zephyr server authenticate?"]
review = true
""",
    "crm.toml": """format = 1
usage = "Write crm:NAME."

[[reads]]
names = ['(?P<name>.+)']

[[reads.calls]]
name = "people"
tool = "read_query"
arguments = { querytext = "SELECT * FROM contact WHERE fullname LIKE '%{{ name | sql }}%'" }

[[reads.texts]]
each = "{{ people }}"
url = "https://crm.example.com/people/{{ item.contactid }}"
title = "{{ item.fullname }}"
text = "{{ item.fullname }} works as {{ item.jobtitle }}."
""",
    "notes/Ours.md": "Our team has run the Zephyr queue on two hosts since May 2024.\n",
}
COLLECTED = '[{"name": "Archivist", "perspective": "Releases", "rationale": "Asked for"}]'
OUTLINE = "# Zephyr queue\n\n## Network port\n\n## Firms in production\n\n### First release\n"
REGION = "<!-- storm:keep -->\nAsk the platform team for access.\n<!-- /storm:keep -->\n"
FACT = "The Zephyr queue is our standard for background jobs."
TALK = "The first conference on the Zephyr queue drew 200 people to Malmö."
QUESTION = "How many people came to the conference?"
STEER = steering.Steer(action="ask", subject="How are backups made?")
TUNED = "Think of a lighthouse keeper."
# A second project, with the settings, blocks and pages on code that the first formats lacked
SECOND = Path("second")
SECOND_SETTINGS = """effort = "low"
max_perspectives = 0
max_turns = 1
model_size = "large"
contact = "docs@example.org"
allow_vpn_addresses = false

[build]
base_url = "https://example.org/r/blob/main"
max_lost = 0.9

[[pages]]
topic = "Zephyr queue"
output = "blocks.md"
sources = ["zephyr.md"]

[[pages]]
topic = "Relay"
output = "code.md"
about = "How a message is sent."
sources = ["relay", "docs"]
"""


def in_one_place(patch: pytest.MonkeyPatch, web: exa.Exa) -> None:
    """Memory, consent and notes are filed under the project's path, which a sample can't keep."""
    place = SimpleNamespace(cwd=lambda: Path("/project"))
    patch.setattr(consent, "Path", place)
    patch.setattr(memory, "Path", place)
    run_id = knowledge._run_id
    patch.setattr(knowledge, "_run_id", lambda key: run_id(os.path.relpath(key)))
    patch.setenv("STORM_DATA_DIR", "data")
    web.use(patch)


def _storm(*arguments) -> None:
    sys.argv = ["storm", *map(str, arguments)]
    with pytest.raises(SystemExit) as end:
        main()
    assert not end.value.code, arguments


def _make(web: exa.Exa) -> None:
    zephyr.write()
    template = (shipped("templates") / "article.md.j2").read_text()
    for name, text in (FILES | {"templates/article.md.j2": template}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    _storm("build")
    Path("wiki/zephyr.md").write_text(f"{Path('wiki/zephyr.md').read_text()}\n{REGION}")
    shutil.rmtree("runs")

    _storm("memory", "add", FACT)
    _storm(*RESEARCH, "--until", "personas")
    Path("../personas.json").write_text(COLLECTED)
    _storm("collect", RUN, "--stage", "personas", "--input", "../personas.json")
    _storm(*RESEARCH, "--until", "outline")
    (RUN / "outline.md").write_text(OUTLINE)
    Run(RUN).write(steering.FILE, steering.Steering(steers=(STEER,)))
    _storm(*RESEARCH)
    web.results = [exa.result("https://talks.example/", "Zephyr queue conference", TALK)]
    _storm("ask", RUN, QUESTION)
    _storm("revise", RUN, "Add a section on the conference")
    _storm("revise", RUN, "--undo")
    job = JobRecord(
        task=Task(action="ask", text="Who pays?"), started=1, ended=2, outcome="stopped"
    )
    Run(RUN).write(JOB, job)
    write_atomic(RUN / EVENTS, StageStarted(name="dialogues").model_dump_json().encode())

    agreeing = Progress()
    agreeing.ask = lambda *_: "yes"
    consent.require_allowed(("git", "--version"), "study.toml, phase 'Official',", agreeing)
    _storm(*STUDY)
    findings = PHASE.read_bytes()  # all that this run adds to the first one's formats
    shutil.rmtree(PHASE.parents[1])
    write_atomic(PHASE, findings)

    program = Program()
    for step in program.personas.predictors():
        step.signature = step.signature.with_instructions(f"{step.signature.instructions} {TUNED}")
        step.demos = [dspy.Example(topic="Tides")]
    program.save("program.json")
    for lock in [RUN / ".lock", *Path("data").rglob("*.lock")]:
        lock.unlink()


def _make_second(scribe: Scribe) -> None:
    texts = {"storm.toml": SECOND_SETTINGS, "zephyr.md": blocks.SOURCE}
    for name, data in (relay.FILES | {k: text.encode() for k, text in texts.items()}).items():
        write_atomic(Path(name), data)
    who = ("-c", "user.name=Sample", "-c", "user.email=sample@example.org")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(["git", *who, *command], check=True, capture_output=True)
    scribe.steps = blocks.STEPS
    _storm("build", "blocks.md")
    arrows = [["send", "write"], ["write", "encode"]]
    drawn = {"section": 1, "shape": "flow", "caption": "Sending", "arrows": arrows}
    scribe.steps = relay.STEPS | {"draw": {"diagrams": [drawn]}}
    _storm("build", "code.md")
    for folder in ("runs", ".git"):
        shutil.rmtree(folder)


def _with_timeline(request):
    dated = sharing(numbered(request, "Notes"), "2024")[:1]
    return Scribe().synthesis(request) | {"timeline": [{"date": "2024", "note": n} for n in dated]}


def make(folder: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        pytest.MonkeyPatch.context() as patch,
        ChatServer(Editor(scribe := Scribe(synthesis=_with_timeline))) as model,
        exa.Exa([exa.result("https://survey.example/", "Zephyr queue survey", SURVEY)]) as web,
    ):
        for name in [name for name in os.environ if name.startswith("STORM_")]:
            patch.delenv(name)
        settings = {"MODEL": "mock", "API_BASE": model.url, "CHECKER": "model", "EMBEDDINGS": "off"}
        for name, value in (settings | {"CACHE_DIR": f"{home}/cache"}).items():
            patch.setenv(f"STORM_{name}", value)
        in_one_place(patch, web)
        (project := Path(home, "project")).mkdir()
        with chdir(project):
            _make(web)
            record = RUN / "run.json"
            record.write_text(record.read_text().replace(model.url, "http://127.0.0.1:8000/v1"))
        (project / SECOND).mkdir()
        with chdir(project / SECOND):
            _make_second(scribe)
        shutil.copytree(project, folder)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
