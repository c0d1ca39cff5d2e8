import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.mocks.chat import Fault

pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch, light):
    """A real scheduler and two workers, in a folder from which the checkout can't be seen."""
    folder = tmp_path_factory.mktemp("cluster")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder))
            stack.callback(process.kill)
            return process

        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", str(file))
        workers = {}
        for key in ("one", "two"):  # the model's server tells the workers apart by their keys
            monkeypatch.setenv("STORM_API_KEY", key)
            options = ["--scheduler-file", str(file), "--nthreads", "1", "--no-nanny"]
            workers[f"Bearer {key}"] = dask("worker", *options)
        monkeypatch.delenv("STORM_API_KEY")
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"], workers


def test_every_page_arrives_once_though_a_worker_is_killed(wiki, storm, model, cluster):
    address, workers = cluster
    persona = b"name = 'Auditor'\nperspective = 'Storage on disk'\n"
    wiki.restore({"auditor.toml": persona})
    own = {"sources": ["docs/design.md"], "personas": ["auditor.toml"]}
    wiki.configure(*(own | {"output": f"wiki/{name}.md"} for name in "abc"))
    first, killed = threading.Lock(), []

    def kill_in_mid_page(request):
        if first.acquire(blocking=False):
            killed.append(workers[request.headers["authorization"]])
            killed[0].kill()
            return Fault(drop=True)
        return model.scribe.sections(request)

    model.scribe.steps["sections"] = kill_in_mid_page
    outcome = storm("build", "--cluster", address, "--json")
    assert outcome.code == 0, outcome.err
    assert killed[0].wait() == -9 and outcome.json["usage"]["calls"] > 0
    states = [(page["output"], page["state"]) for page in outcome.json["pages"]]
    assert states == [(f"wiki/{name}.md", "built") for name in "abc"]
    remote = wiki.files()
    assert storm("build", "--force", "wiki/a.md").code == 0
    assert wiki.files() == remote

    wiki.edit("docs/design.md", "9443", "9444")
    assert storm("build", "--cluster", address).code == 0
    assert all("9444" in Path(output).read_text() for output, _ in states)


def test_an_address_that_is_none_is_named(wiki, storm):
    outcome = storm("build", "--cluster", "nonsense://")
    assert outcome.code == 1 and "Can't reach a Dask scheduler" in outcome.err
