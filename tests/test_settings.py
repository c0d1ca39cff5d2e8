from pathlib import Path

import pytest

from storm.core.errors import UsageError
from storm.core.paths import decode
from storm.core.settings import load


def test_flags_win_over_variables_which_win_over_the_file(monkeypatch):
    Path("storm.toml").write_text('effort = "low"\nmax_turns = 1\nlanguage = "de"')
    monkeypatch.setenv("STORM_MAX_TURNS", "2")
    monkeypatch.setenv("STORM_LANGUAGE", "fr")
    settings = load({"language": "el", "effort": None})
    assert (settings.effort, settings.plan.turns, settings.language) == ("low", 2, "el")


def test_a_stage_can_have_its_own_model_until_a_flag_names_one():
    Path("storm.toml").write_text('model = "openai/a"\n[models]\narticle = "openai/b"')
    assert [load({}).model_for(stage) for stage in ("outline", "article")] == [
        "openai/a",
        "openai/b",
    ]
    assert load({"model": "openai/c"}).model_for("article") == "openai/c"


def test_a_choice_may_be_typed_in_any_letter_case(monkeypatch):
    Path("storm.toml").write_text('effort = "Low"\nformats = "PDF"')
    monkeypatch.setenv("STORM_RETRIEVERS", "arXiv, Web")
    settings = load({})
    assert (settings.effort, settings.formats) == ("low", ("pdf",))
    assert settings.retrievers == ("arxiv", "web")


def test_a_misspelt_variable_is_named(monkeypatch):
    monkeypatch.setenv("STORM_MODLE", "local")
    with pytest.raises(UsageError, match=r"STORM_MODLE.*'model'"):
        load({})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_the_same_however_it_was_saved(encoding):
    assert decode('name = "Café — “x”"\r\n'.encode(encoding)) == 'name = "Café — “x”"\n'


def test_an_accent_far_into_a_file_is_read():
    assert decode(("plain " * 50_000 + "café").encode()).endswith("café")


def test_a_tilde_in_a_path_is_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ana")
    Path("storm.toml").write_text('runs_dir = "~/runs"')
    assert load({}).runs_dir == "/home/ana/runs"
