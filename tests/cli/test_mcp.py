import os
import sys
import threading
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.mocks import zephyr
from tests.mocks.editor import Editor


async def test_a_client_researches_in_the_background_while_other_tools_answer(model):
    zephyr.write()
    model.reply = Editor(model.scribe)
    release, said, strays = threading.Event(), [], []
    model.scribe.steps["personas"] = lambda ask: release.wait(60) and model.scribe.personas(ask)

    async def progress(count, total, message):
        said.append(message)

    async def messages(message):
        if isinstance(message, Exception):  # a line that is not protocol
            strays.append(message)

    server = StdioServerParameters(
        command=sys.executable, args=["-m", "storm", "mcp"], env=dict(os.environ), cwd=Path.cwd()
    )
    async with Client(server, read_timeout_seconds=90, message_handler=messages) as client:

        async def call(tool, **arguments):
            reply = await client.call_tool(tool, arguments, progress_callback=progress)
            return reply.content[0].text if reply.is_error else reply.structured_content

        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == {"research", "ask", "revise", "reply", "status", "query", "verify"}
        job = {"topic": zephyr.TOPIC, "sources": ["docs"], "effort": "low", "context": "Novices"}
        while not model.requests:
            assert (await call("research", **job, wait=0.3))["state"] == "running"
        status = await call("status", run=zephyr.TOPIC)
        assert (status["stage"], status["state"]) == ("personas", "running")
        found = await call("query", run=zephyr.TOPIC, query="port")
        assert "9443" in found["results"][0]["text"]

        release.set()
        result = await call("research", **job, wait=60)
        assert (result["state"], result["usage"]["calls"]) == ("done", len(model.requests))
        assert "## What Problem It Is Solving" in result["markdown"]
        assert any("Novices" in request.user for request in model.requests)
        assert any(line.startswith("[article]") for line in said)

        answer = await call("ask", run=zephyr.TOPIC, question="Which port?", wait=60)
        assert "9443" in answer["sentences"][0]["citations"][0]["quote"]
        shorter = await call("revise", run=zephyr.TOPIC, instruction="Shorten Design", wait=60)
        undone = await call("revise", run=zephyr.TOPIC, undo=True, wait=60)
        assert (shorter["version"], undone["version"]) == (2, 1)
        assert undone["diff"] == shorter["diff"].replace("\n- ", "\n+ ")

        Path("claim.md").write_text("The Zephyr server listens on [port 8080](docs/design.md).")
        report = await call("verify", file="claim.md", wait=60)
        assert [sentence["verdict"] for sentence in report["sentences"]] == ["unsupported"]
        Path(".hidden.md").write_text("Zephyr listens on port 9443.")
        Path("claim.md").write_text("Zephyr listens on [port 9443](.hidden.md).")
        [hidden] = (await call("verify", file="claim.md", wait=60))["sentences"]
        assert (hidden["verdict"], hidden["passage"]) == ("unreachable", "")
        assert [run["state"] for run in (await call("status"))["runs"]] == ["done"]
        assert "no run 'other'" in await call("status", run="other")
        assert "doesn't exist" in await call("research", topic="A", sources=["absent.md"])
    assert not strays
