"""What the server refuses, and what it says instead."""

import shutil
import socket
from pathlib import Path

import httpx

from tests.mocks import zephyr
from tests.mocks.chat import Fault
from tests.mocks.editor import Editor
from tests.mocks.serving import serving

RELEASED = Path(__file__).parents[1] / "formats/v1/runs"
DRAFT = "0123456789abcdef"
KEY = "sk-never-to-be-shown"


def test_only_its_own_pages_get_in_and_bad_input_names_its_fix():
    shutil.copytree(RELEASED, "runs")
    Path("runs/broken").mkdir()
    Path("runs/broken/run.json").write_text("{")
    Path("run.json").write_text('{"topic": "Outside"}')
    Path("secret.md").write_text("The password is swordfish.")
    with serving() as url, httpx.Client(base_url=url.partition("?")[0], timeout=60) as client:
        assert client.get("/runs").status_code == client.get("/?token=é").status_code == 403
        assert client.get(url, headers={"Host": "example.org"}).status_code == 403
        assert "default-src 'none'" in client.get(url).headers["content-security-policy"]
        foreign, deletion = {"Origin": "http://127.0.0.1:1"}, "/runs/zephyr-queue/delete"
        confirmed = {"confirmed": "zephyr-queue"}
        assert client.post(deletion, data=confirmed, headers=foreign).status_code == 403
        assert "Nothing was deleted" in client.post(deletion).text

        for screen in ("", "/evidence", "/questions", "/changes", "/research", "/download/docx"):
            assert client.get(f"/runs/zephyr-queue{screen}").status_code == 200
        assert all(text in client.get("/runs").text for text in ("Zephyr queue", "is damaged"))
        assert client.post("/runs/broken/delete", data={"confirmed": "broken"}).status_code == 303
        assert client.get("/runs/%2E%2E/research").status_code == 404
        source = client.get("/runs/zephyr-queue/source", params={"url": "secret.md"}).text
        assert "swordfish" not in source
        assert "is gone" in source
        stale = {"action": "edit", "lines": "0", "text": "New.", "version": "7"}
        assert "has changed" in client.post("/runs/zephyr-queue/go-on", data=stale).text

        def upload(name, content):
            return client.put(f"/uploads/{DRAFT}", params={"name": name}, content=content)

        assert upload("notes/../../a.md", b"Some text.").status_code == 204
        assert "limit of 200 files and 100 MB" in upload("big.txt", bytes(100 * 2**20)).text
        assert [path.parent.name for path in Path().rglob("*a.md")] == [f"_{DRAFT}"]

        def refusal(**form):
            reply = client.post("/runs", data={"topic": "Queues", "draft": DRAFT, **form})
            assert reply.status_code == 400
            return reply.text

        assert "not a web address" in refusal(addresses="secret.md")
        assert "Choose an article" in refusal(template="secret.md")
        assert "Name another model" in refusal(model="agent")
        assert "Add files or addresses" in refusal(draft="0" * 16)
        assert "You have a run on this topic" in refusal(topic="Zephyr queue")
        assert "OPENAI_API_KEY" in refusal(model="openai/gpt-4o")
        assert not Path("runs/queues").exists()


def test_a_failed_job_says_why_and_is_tried_again_with_another_model(storm, model, monkeypatch):
    editor = Editor(model.scribe)
    model.reply = lambda ask: Fault(404, "No such model") if ask["model"] == "typo" else editor(ask)
    monkeypatch.setenv("STORM_API_KEY", KEY)
    storm("research", zephyr.TOPIC, "-s", zephyr.write(), "--effort", "low")
    with serving() as url, httpx.Client(base_url=url.partition("?")[0], timeout=60) as client:
        client.get(url)

        def outcome(path, **form):
            screen = client.post(f"/runs/zephyr-queue/{path}", data=form).headers["location"]
            with client.stream("GET", "/runs/zephyr-queue/events") as events:
                next(e for e in events.iter_lines() if e in ('data: "done"', 'data: "failed"'))
            text = client.get(screen).text
            assert KEY not in text
            return text

        assert "No such model" in outcome("go-on", action="ask", text="Which port?", model="typo")
        assert "9443" in outcome("resume", model="")

        passage = {"action": "revise", "text": "Shorten it", "lines": "3", "version": "1"}
        assert "Try again" in outcome("go-on", **passage, model="typo")
        assert storm("revise", "zephyr-queue", "Shorten Design", "--json").json["version"] == 2
        assert "The article has changed since" in outcome("resume", model="")
    assert not any(KEY.encode() in file.read_bytes() for file in Path("runs").rglob("*.json*"))


def test_a_port_that_is_taken_is_named(storm):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = storm("serve", "--no-open", "--port", taken.getsockname()[1])
    assert (outcome.code, "Name another --port" in outcome.err) == (2, True)
