"""`--dry-run`: what would be read, and about what it would cost."""

from pathlib import Path

import pytest

from storm.core.paths import cache_dir
from tests.mocks import zephyr
from tests.mocks.site import Site, page

SIZE = sum(len(text.encode()) for text in zephyr.FILES.values())


@pytest.fixture
def dry(storm, model):
    zephyr.write()
    yield lambda *flags: storm("research", zephyr.TOPIC, "--dry-run", *flags)
    assert not (model.requests or Path("runs").exists() or cache_dir().exists())


def test_files_are_measured_and_addresses_and_searches_only_named(dry):
    with Site() as site:
        url = site.add("/blog", page("Zephyr", "Text."))
        flags = ["-s", "docs", "-s", url.replace("://", "://me:hunter2@"), "--retriever", "exa"]
        found, said = dry(*flags, "--json").json, dry(*flags).out
        assert site.visits("/blog") == 0
    assert found["sources"] == [
        {"uri": "docs", "source_type": "folder", "files": 3, "bytes": SIZE},
        {"uri": url, "source_type": "web", "files": None, "bytes": None},
    ]
    assert (found["searches"], found["models"]) == (["exa"], {"mock": "large"})
    assert all(part in said for part in ("docs: 3 files", url, "exa", "95,000 tokens", "`price`"))


@pytest.mark.parametrize(
    ("flags", "tokens"),
    [
        (["--effort", "low"], 30_000),
        (["--effort", "high"], 220_000),
        (["--max-turns", 6], 190_000),
        (["--max-perspectives", 1], 47_500),
        (["--model-size", "small"], 13_000),
        (["--until", "intake"], 0),
    ],
)
def test_tokens_follow_the_effort_and_the_size(dry, flags, tokens):
    assert dry("--json", *flags).json["spending"]["tokens"] == tokens


def test_tokens_follow_what_there_is_to_read(dry, monkeypatch):
    def tokens():
        return dry("-s", "docs", "--json").json["spending"]["tokens"]

    short = tokens()
    Path("docs/long.md").write_text("Zephyr is a queue. " * 20_000)
    assert 0 < short < 30_000 < tokens() == 95_000
    monkeypatch.setenv("STORM_EVIDENCE_SCALE", "2")
    assert tokens() == 190_000


def test_dollars_are_given_where_the_price_is_known_and_need_no_key(dry, monkeypatch):
    assert dry("--json").json["spending"]["cost"] is None
    Path("storm.toml").write_text("price = [2, 2]")
    assert "$0.19" in dry().out
    Path("storm.toml").unlink()
    monkeypatch.delenv("STORM_API_BASE")
    assert 0.01 < dry("--model", "openai/gpt-4o-mini", "--json").json["spending"]["cost"] < 0.1
    found = dry("--model", "local", "--json").json
    assert (found["models"], found["spending"]["cost"]) == ({"local": "small"}, 0)


@pytest.mark.parametrize("flags", [["-s", "nowhere"], ["--workflow", "absent.toml"]])
def test_a_wrong_call_is_refused_as_it_would_be(dry, flags):
    outcome = dry(*flags)
    assert outcome.code == 2 and flags[1] in outcome.err
