import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import dspy
import httpx
import psutil
import pytest

import storm
from storm.core.errors import ModelError
from storm.core.progress import Progress
from storm.lm import engine, kernels, llama_server, weights
from storm.lm.optimise import LeanAdapter, language_model

xllamacpp = pytest.importorskip("xllamacpp")

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def gguf(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STORM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        return weights.locate(SMALLEST, Progress())


async def test_the_converted_model_answers_keeps_to_a_schema_and_stops_on_ctrl_c(
    gguf, run, say, name_some, progress, monkeypatch
):
    monkeypatch.setattr(engine, "cores", lambda: 1)  # other tests may be running
    models = run(model=f"local:{gguf}")
    models.preflight()
    models.expect(8000)
    asker = dspy.Predict(dspy.Signature("question -> answer", "Answer the question."))
    choice = {"names": {"minItems": 2, "maxItems": 2, "items": {"enum": ["ebb", "flow"]}}}
    questions = ["What is the capital of France?", "What is the capital of Italy?"]
    france, italy, fresh, names = await asyncio.gather(
        *(models.ask("article", asker, limit=30, question=question) for question in questions),
        models.ask("article", asker, limit=30, question=questions[0], own_words=True),
        name_some(models, shape=choice),
    )
    assert ("Paris" in france.answer, "Rome" in italy.answer) == (True, True)
    assert fresh.answer
    assert len(names) == 2
    assert set(names) <= {"ebb", "flow"}
    assert models.usage["article"].calls >= 3
    assert ["min to go" in note for note in progress.notes if "Compiling" not in note] == [True]
    if sys.platform == "linux":
        loaded = psutil.Process(engine.start(str(gguf)).process.pid).memory_maps()
        assert any("kernels-" in each.path for each in loaded) == kernels.build().tuned

    # Other programs send a response_format to the port, where a run sends a grammar.
    with dspy.context(lm=language_model(f"local:{gguf}", max_tokens=30), adapter=LeanAdapter()):
        assert dspy.Predict("colour -> warm: bool")(colour="red").warm in (True, False)
    url = f"{engine.start(str(gguf)).url}/chat/completions"
    assert httpx.post(url, json={"messages": []}, trust_env=False).status_code == 401

    def cached_tokens(ending):
        body = {"messages": [{"role": "user", "content": "tide " * 40 + ending}], "max_tokens": 1}
        headers = {"Authorization": f"Bearer {engine.start(str(gguf)).key}"}
        reply = httpx.post(url, json=body, headers=headers, timeout=120, trust_env=False)
        return reply.json()["usage"]["prompt_tokens_details"]["cached_tokens"]

    assert cached_tokens("ebb") < 40 <= cached_tokens("flow")

    program = """
import asyncio, signal, sys, dspy, pathlib
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
from storm.lm import engine
from storm.lm.models import Backends, Models
from storm.core.progress import Progress
from storm.core.steps import Steps
from storm.core.settings import Settings

async def main(settings):
    async with Backends(settings, Progress()) as backends:
        models = Models(settings, Steps(pathlib.Path("steps")), backends, Progress())
        engine.cores = lambda: 1
        engine.start(sys.argv[1])
        asyncio.get_running_loop().call_later(0.7, lambda: print("busy", flush=True))
        await models.ask("article", dspy.Predict("a -> b"), limit=900, a="ebb flow " * 2000)
try:
    asyncio.run(main(Settings(model="local:" + sys.argv[1])))
except KeyboardInterrupt:
    sys.exit(130)
"""
    env = os.environ | {"PYTHONPATH": str(Path(storm.__file__).parents[1])}
    command = [sys.executable, "-c", program, gguf]
    with subprocess.Popen(command, env=env, stdout=-1, stderr=-1, text=True) as child:
        assert child.stdout.readline() == "busy\n"
        (server,) = psutil.Process(child.pid).children()
        child.send_signal(signal.SIGINT)
        assert (child.communicate(), child.returncode) == (("", ""), 130)
    assert not server.is_running()


def test_the_server_outlives_ctrl_c_ends_with_its_input_and_is_started_again(gguf, monkeypatch):
    monkeypatch.setenv("STORM_ENGINE", "stock")
    first = engine.start(str(gguf))
    first.process.send_signal(signal.SIGINT)
    assert httpx.get(f"{first.url}/health", trust_env=False).is_success
    first.process.stdin.close()  # as when this process is killed
    assert first.process.wait(timeout=60) == 0
    second = engine.start(str(gguf))
    assert httpx.get(f"{second.url}/health", trust_env=False).is_success
    engine.stop(second.process)


@pytest.mark.parametrize(
    ("content", "message"), [(b"<html>", "not a GGUF"), (b"GGUF\3\0\0\0", "cut short")]
)
def test_a_damaged_file_is_named(tmp_path, content, message):
    (file := tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        engine.start(str(file))


def test_another_family_is_refused_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "llama", "vocab_size": 32000}')
    with pytest.raises(ModelError, match="Name a GGUF"):
        weights.locate(str(tmp_path), Progress())
    left = Path(os.environ["STORM_CACHE_DIR"], "models").iterdir()
    assert {file.suffix for file in left} <= {".lock"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 6),
        ("0::/jobs/one", {"jobs/cpu.max": "300000 100000", "jobs/one/cpu.max": "max 100000"}, 3),
        (
            "2:cpu,cpuacct:/docker/unseen\n1:memory:/",
            {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"},
            2,
        ),
    ],
)
def test_the_quota_of_a_container_or_service_bounds_the_threads(monkeypatch, groups, files, cores):
    for name, text in {**files, "groups": groups}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(engine, "OWN_CGROUPS", Path("groups"))
    monkeypatch.setattr(engine, "CGROUPS", Path())
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 8)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    assert engine.cores() == cores


@pytest.mark.parametrize("fault", [RuntimeError, MemoryError])
def test_a_gpu_is_tried_first_and_a_full_one_gives_way_to_the_cpu(monkeypatch, fault):
    layers = []

    def server(params):
        layers.append(params.n_gpu_layers)
        if params.n_gpu_layers:
            raise fault
        return "server"

    gpu = {"type": xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU}
    monkeypatch.setattr(xllamacpp, "Server", server)
    monkeypatch.setattr(xllamacpp, "get_device_info", lambda: [gpu])
    assert llama_server.serve(xllamacpp.CommonParams()) == ("server", True)
    assert layers == [-1, 0]


def test_giving_way_to_the_cpu_is_told(tmp_path, monkeypatch, progress):
    monkeypatch.setattr(engine, "SERVER", tmp_path / "server.py")
    engine.SERVER.write_text("""print('{"address": "http://127.0.0.1", "left_gpu": true}')""")
    (file := tmp_path / "model.gguf").write_bytes(b"GGUF")
    engine.launch(file, None, 1, progress)
    assert "runs on the CPU" in progress.warnings[0]


class Hub(BaseHTTPRequestHandler):
    """Knows one repository, acme/tiny, with a GGUF at two precisions."""

    DATA = b"GGUF" + bytes(2_000_000)

    def do_GET(self):
        body = self.DATA
        if self.path.startswith("/api/"):
            files = [{"rfilename": f"t-{q}.gguf", "size": len(body)} for q in ("F16", "Q4_K_M")]
            body = json.dumps({"id": "acme/tiny", "sha": "a" * 40, "siblings": files}).encode()
        statuses = {"acme/tiny": 200, "acme/barred": 403, "acme/down": 500}
        self.send_response(next((s for name, s in statuses.items() if name in self.path), 404))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", sha256(body).hexdigest())
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{hub.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        yield hub
        hub.shutdown()


def test_a_download_is_announced_and_never_needs_the_hub_again(hub, progress):
    path = weights.locate("acme/tiny", progress)
    with pytest.raises(ModelError, match=r"answered 404.*--model"):
        weights.locate("acme/other", Progress())
    with pytest.raises(ModelError, match=r"t-F16\.gguf, t-Q4_K_M\.gguf"):
        weights.locate("acme/tiny:other.gguf", Progress())
    hub.shutdown()
    hub.server_close()
    assert (path.name, path.read_bytes()) == ("t-Q4_K_M.gguf", Hub.DATA)
    assert progress.notes == ["Downloading acme/tiny (2 MB). This happens once."]
    assert progress.tasks[-2:] == ["downloading, 100% of 2 MB", None]
    assert weights.locate("acme/tiny", progress) == path
    with pytest.raises(ModelError, match=r"Can't download.*connection"):
        weights.locate("acme/tiny:t-F16.gguf", progress)


def test_a_ready_gguf_is_fetched_in_place_of_the_weights_to_convert(hub, monkeypatch, progress):
    monkeypatch.setitem(weights.READY, "acme/large", "acme/tiny:t-F16.gguf")
    assert weights.locate("acme/large", progress).name == "t-F16.gguf"
    assert len(progress.notes) == 1


@pytest.mark.parametrize("ready", ["acme/barred:t.gguf", "acme/gone:t.gguf", "acme/tiny:gone.gguf"])
def test_the_models_own_repository_is_used_where_the_hub_refuses_the_ready_gguf(
    hub, monkeypatch, progress, ready
):
    monkeypatch.setitem(weights.READY, "acme/tiny", ready)
    assert weights.locate("acme/tiny", progress).name == "t-Q4_K_M.gguf"
    assert f"won't give {ready}" in progress.notes[0]


def test_a_fault_of_the_hub_starts_no_larger_download(hub, monkeypatch, progress):
    monkeypatch.setitem(weights.READY, "acme/tiny", "acme/down:t.gguf")
    with pytest.raises(ModelError, match=r"acme/down \(status 500\)"):
        weights.locate("acme/tiny", progress)


def test_the_gguf_that_an_earlier_release_converted_is_kept(hub, progress):
    converted = Path(os.environ["STORM_CACHE_DIR"], "models", "SmolLM3-3B-4a6f15d4.gguf")
    converted.parent.mkdir(parents=True)
    converted.write_bytes(b"GGUF")
    assert (weights.locate(weights.DEFAULT, progress), progress.notes) == (converted, [])
