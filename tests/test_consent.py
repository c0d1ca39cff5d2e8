import pytest

from storm import consent
from storm.errors import UsageError
from storm.paths import data_dir
from storm.progress import Progress

COMMAND = ("server", "--read-only")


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
