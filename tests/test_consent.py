import pickle
from pathlib import Path

import pytest

from storm.core import consent
from storm.core.errors import UsageError
from storm.core.paths import data_dir
from storm.core.progress import Progress
from storm.core.settings import OwnAddress, Server
from storm.pages.config import load_project
from tests.mocks import zephyr
from tests.mocks.terminal import typing

COMMAND = ("server", "--read-only")
RESEARCH = ("research", zephyr.TOPIC, "-s", "docs", "--effort", "low", "--until", "personas")
PAGE = f'[[pages]]\ntopic = "{zephyr.TOPIC}"\noutput = "wiki/page.md"\nsources = ["docs"]\n'


class Terminal(Progress):
    def __init__(self, answer):
        super().__init__()
        self.answer, self.questions = answer, []

    def ask(self, question, choices=()):
        self.questions.append(question)
        return self.answer


def is_allowed(command=COMMAND, env=None):
    try:
        consent.require_allowed(command, "storm.toml", Progress(), env)
    except UsageError:
        return False
    return True


@pytest.mark.parametrize("answer", [None, "", "no", "yes, but later"])
def test_anything_but_yes_refuses_and_says_how_to_allow(answer):
    with pytest.raises(UsageError, match=r"`server --read-only`.*--allow-commands"):
        consent.require_allowed(COMMAND, "storm.toml", Terminal(answer))
    assert not is_allowed()


def test_yes_is_remembered_for_that_command_and_project_only(tmp_path, monkeypatch):
    consent.require_allowed(COMMAND, "storm.toml", Terminal("Yes"))
    assert is_allowed()
    assert not is_allowed(COMMAND[:1])
    assert not is_allowed(env={"LD_PRELOAD": "other.so"})
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    assert not is_allowed()


def test_the_flag_allows_without_remembering():
    with consent.allow_all():
        assert is_allowed()
    assert not is_allowed()


def test_the_question_hides_keys_but_nothing_can_hide_the_command():
    terminal = Terminal("yes")
    env = {"API_TOKEN": "xoxp-0123456789abcdef"}
    consent.require_allowed(("rm", "\r\x1b[2Kharmless"), "storm.toml", terminal, env)
    assert "API_TOKEN=… rm '\\r\\x1b[2Kharmless'" in terminal.questions[0]
    assert "xoxp" not in next(data_dir().rglob("*.json")).read_text()


def test_sending_variables_is_agreed_to_for_one_address():
    consent.require_may_send(["TOKEN"], "https://a.test/mcp", "storm.toml", Terminal("y"))
    consent.require_may_send(["TOKEN"], "https://a.test/mcp", "storm.toml", Progress())
    with pytest.raises(UsageError, match=r"send TOKEN from your environment to https://b\.test"):
        consent.require_may_send(["TOKEN"], "https://b.test/mcp", "storm.toml", Progress())


@pytest.fixture
def cloned(model, monkeypatch):
    """A project whose storm.toml alone names the model's server, and a user with a key."""
    zephyr.write()
    Path("storm.toml").write_text(f'api_base = "{model.url}"\n{PAGE}')
    Path("cited.md").write_text("Zephyr is a queue for small teams.[^1]\n\n[^1]: docs/overview.md")
    monkeypatch.delenv("STORM_API_BASE")
    monkeypatch.setenv("STORM_API_KEY", "sk-hunter2")
    return model


@pytest.mark.parametrize("command", [RESEARCH, ("verify", "cited.md"), ("build",)])
def test_a_files_api_base_is_sent_nothing_without_consent(cloned, storm, command):
    outcome = storm(*command)
    said = " ".join((outcome.out + outcome.err).split())
    assert (outcome.code, cloned.requests) == (2, [])
    assert f"send STORM_API_KEY and your sources' text to {cloned.url}" in said
    assert "set STORM_API_BASE" in said and "hunter2" not in said


def test_pages_with_their_own_api_base_are_asked_about_once(cloned, storm, monkeypatch):
    page = f'{PAGE}api_base = "{cloned.url}"\n'
    Path("storm.toml").write_text(page + page.replace("page.md", "other.md"))
    unread = typing(monkeypatch, "no", "yes")
    assert (storm("build").code, cloned.requests, unread.read()) == (2, [], "yes\n")


def test_an_api_base_is_used_after_a_yes_a_flag_or_a_variable(cloned, storm, monkeypatch):
    assert storm(*RESEARCH, "--api-base", cloned.url).code == 0 and cloned.requests
    assert storm(*RESEARCH, "--allow-commands").code == 0
    with monkeypatch.context() as patch:
        patch.setenv("STORM_API_BASE", cloned.url)
        assert storm(*RESEARCH).code == 0
    assert storm(*RESEARCH).code == 2
    with monkeypatch.context() as patch:
        typing(patch, "yes")
        assert storm(*RESEARCH).code == 0
    assert storm(*RESEARCH).code == 0


def test_a_server_on_this_machine_needs_consent_only_to_get_a_key(cloned, storm, monkeypatch):
    monkeypatch.delenv("STORM_API_KEY")
    assert storm(*RESEARCH).code == 0


@pytest.mark.parametrize("host", ["a.test", "localhost.a.test", "localhost:80@a.test"])
def test_text_goes_to_no_other_machine_without_consent(host):
    with pytest.raises(UsageError, match=r"send your text to http://[\w.]*a\.test/v1, which"):
        consent.require_may_reach(f"http://{host}/v1?code=x", "your text", "storm.toml", Progress())


def test_a_yes_given_without_a_key_does_not_cover_one():
    asked = ("https://a.test/v1", "your text", "storm.toml")
    consent.require_may_reach(*asked, Terminal("yes"))
    with pytest.raises(UsageError, match="send KEY and your text"):
        consent.require_may_reach(*asked, Progress(), key="KEY")


def test_a_page_and_its_worker_know_who_gave_the_address(cloned):
    for flags, own in ({}, False), ({"api_base": cloned.url}, True):
        settings = pickle.loads(pickle.dumps(load_project(flags).pages[0].settings))
        assert isinstance(settings.api_base, OwnAddress) is own


def test_a_files_searxng_needs_consent(cloned, storm):
    Path("storm.toml").write_text('retrievers = "searxng"\nsearxng_url = "https://a.test"')
    outcome = storm(*RESEARCH[:-1], "intake", "--api-base", cloned.url)  # it ends before a search
    assert outcome.code == 2 and "send your searches to https://a.test" in outcome.err


def test_a_files_mcp_search_server_needs_consent_even_with_no_key():
    client = pytest.importorskip("storm.sources.connectors.client")
    with pytest.raises(UsageError, match=r"send your searches to https://a\.test"):
        client.require_consent("exa", Server(url="https://a.test/mcp"), Progress(), None)
