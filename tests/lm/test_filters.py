import json

import pytest

from storm.core.errors import UnusableReply
from tests.mocks.chat import ChatServer, Fault

GOOD = "The Moon pulls the sea."


@pytest.mark.parametrize(
    "body",
    [
        {"candidates": [{"finishReason": "RECITATION", "index": 0}]},
        {"promptFeedback": {"blockReason": "SAFETY"}},
    ],
)
async def test_a_call_that_gemini_blocks_fails_alone(run, say, monkeypatch, body):
    blocked = Fault(raw=json.dumps(body).encode())
    with ChatServer(lambda request: blocked if "Waves" in request.user else GOOD) as server:
        monkeypatch.setenv("GEMINI_BASE_URL", server.url)
        monkeypatch.setenv("GEMINI_API_KEY", "key-123")
        models = run(model="gemini/gemini-2.5-flash")
        assert await say(models) == GOOD
        with pytest.raises(UnusableReply):
            await say(models, "Waves")
