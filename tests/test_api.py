import asyncio
import re
import sys
import threading
from pathlib import Path

import pytest

import storm
from storm.api import Options
from storm.core.settings import Settings
from storm.runs.folder import Run
from tests.mocks import zephyr
from tests.mocks.chat import Fault
from tests.mocks.editor import Editor

DOCS = Path(__file__).parents[1] / "docs/python.md"


def test_the_documented_examples_run(model, capsys):
    zephyr.write()
    model.reply, printed = Editor(model.scribe), []
    for example in re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.S):
        exec(example, {})
        printed.append(capsys.readouterr().out)
    article, followed, stopped = printed
    assert "## What Problem It Is Solving" in article
    assert "9443" in followed and "## Design\n- " in followed
    assert stopped.startswith("started intake") and "stopped:" in stopped


async def test_research_works_inside_a_running_loop(model):
    result = storm.research(zephyr.TOPIC, sources=[zephyr.write()], until="personas")
    assert isinstance(result, storm.Result)
    assert (result.article, [*result.usage_by_stage]) == (None, ["ingest", "personas"])
    assert result.usage.calls == len(model.requests) == 2


async def test_a_cancelled_job_leaves_a_run_that_says_so(model):
    reached = threading.Event()
    model.scribe.steps["personas"] = lambda _: reached.set() or Fault(hang=True)
    task = asyncio.create_task(storm.aresearch(zephyr.TOPIC, sources=zephyr.write()))
    await asyncio.to_thread(reached.wait, 30)
    task.cancel()
    await asyncio.wait([task])
    assert Run.find(zephyr.TOPIC, "runs").record.stages["personas"] == "interrupted"


@pytest.mark.parametrize(
    ("options", "cause"), [({"efort": "low"}, "'effort'"), ({"redo": "all"}, "no stage 'all'")]
)
def test_a_wrong_keyword_is_a_usage_error(options, cause):
    with pytest.raises(storm.UsageError, match=cause):
        storm.research("Topic", **options)


def test_every_setting_is_a_typed_keyword():
    own = {"until", "redo", "allow_commands", "progress"}
    assert set(Options.__annotations__) == set(Settings.model_fields) | own


def test_every_export_is_documented_and_offered_for_completion():
    assert dir(storm) == sorted(storm.__all__)
    for name in storm.__all__:
        assert getattr(storm, name).__name__ == name
        assert re.search(rf"`(storm\.)?{name}`", DOCS.read_text())


def test_a_progress_that_takes_the_warnings_leaves_them_in_the_result_and_the_run(model):
    said = []

    class Logged(storm.Progress):
        def warn(self, text):
            said.append(text)

    docs = zephyr.write()
    Path(docs, "broken.pdf").write_bytes(b"%PDF-1.4")
    result = storm.research(zephyr.TOPIC, sources=docs, until="ingest", progress=Logged())
    assert "broken.pdf" in said[0]
    assert said == list(result.warnings) == Run(result.run_dir).record.warnings


@pytest.mark.parametrize("obstacle", ["steps/personas", ".draft.tmp/inside"])
def test_a_fault_of_the_file_system_is_a_storm_error(model, obstacle):
    file = Path("runs/zephyr-queue", obstacle)
    file.parent.mkdir(parents=True)
    file.touch()
    with pytest.raises(storm.StormError, match=file.parent.name):
        storm.research(zephyr.TOPIC, sources=zephyr.write(), until="personas")


def test_a_callback_that_exits_ends_the_call(model):
    class Impatient(storm.Progress):
        def stage(self, name):
            sys.exit(7)

    with pytest.raises(SystemExit, match="7"):
        storm.research(zephyr.TOPIC, sources=zephyr.write(), progress=Impatient())
