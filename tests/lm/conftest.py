import dspy
import pytest

from storm.core.progress import Progress
from storm.core.settings import load
from storm.core.steps import Steps
from storm.lm import client
from storm.lm.models import Backends, Models


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "WAITS", (0.001,) * len(client.WAITS))
    monkeypatch.setattr(client, "QUOTA_WAIT", 0.001)


class Watcher(Progress):
    def __init__(self):
        super().__init__()
        self.notes, self.tasks = [], []

    def note(self, text):
        self.notes.append(text)

    def task(self, name, text):
        self.tasks.append(text)


@pytest.fixture
def progress():
    return Watcher()


@pytest.fixture
async def run(tmp_path, progress):
    """Makes the `Models` of a new invocation, on the same step store each time."""
    opened = []

    def start(server=None, **values):
        served = {"model": "acme/tiny", "api_base": server.url} if server else {}
        settings = load(served | values)
        opened.append(Backends(settings, progress))
        return Models(settings, Steps(tmp_path / "steps"), opened[-1], progress)

    yield start
    for backends in opened:
        await backends.__aexit__()


@pytest.fixture
def say():
    predictor = dspy.Predict(dspy.Signature("topic, quotes: list[str] -> answer", "Sum up."))

    async def ask(models, topic="Tides", quotes=(), stage="article", **options):
        options = {"limit": 50, "topic": topic, "quotes": list(quotes)} | options
        return (await models.ask(stage, predictor, **options)).answer

    return ask


@pytest.fixture
def name_some():
    predictor = dspy.Predict(dspy.Signature("topic -> names: list[str]", "Name some."))

    async def ask(models, **options):
        return (await models.ask("outline", predictor, limit=50, topic="Tides", **options)).names

    return ask
