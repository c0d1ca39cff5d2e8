import shutil
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest

from storm.core import extras
from storm.retrieval import keyless
from tests.mocks.chat import Fault
from tests.mocks.engines import BLOCK, Engines
from tests.mocks.exa import Exa, result


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    monkeypatch.setattr(keyless, "INTERVAL", 0)
    with Engines() as engines:
        engines.use(monkeypatch)
        yield engines


@pytest.fixture
def doctor(storm):
    """Gives the checks by name, having seen that the exit code agrees with them."""

    def call(*flags):
        outcome = storm("doctor", "--json", *flags)
        checks = {c["name"]: f"{c['state']}: {c['message']}" for c in outcome.json["checks"]}
        works = not any(check.startswith("broken") for check in checks.values())
        assert (outcome.code, outcome.json["ok"]) == (0 if works else 1, works)
        return checks

    return call


def test_a_working_setup_costs_one_call_and_contacts_nothing_else(storm, model, engines):
    model.reply = lambda request: "OK"
    outcome = storm("doctor")
    assert outcome.code == 0 and f"{model.url} answers" in outcome.out
    assert "STORM_CONTACT" in outcome.out and "--retriever web" in outcome.out
    assert (len(model.requests), engines.asked, list(Path().iterdir())) == (1, [], [])


def test_each_stages_model_is_tried_and_a_refused_key_is_named(doctor, model, monkeypatch):
    monkeypatch.delenv("STORM_MODEL")
    monkeypatch.setenv("STORM_API_KEY", "key-0123456789")
    Path("storm.toml").write_text('model = "small"\n[models]\narticle = "large"')
    model.reply = lambda r: "OK" if r["model"] == "small" else Fault(401, "Bad key-0123456789")
    checks = doctor()
    assert checks["model small"].startswith("ok") and "STORM_API_KEY" in checks["model large"]
    assert checks["model large"].startswith("broken") and "0123456789" not in str(checks)


@pytest.mark.parametrize(
    ("name", "state", "said"),
    [
        ("agent", "ok", "no key"),
        ("anthropic/claude-haiku-4-5", "broken", "ANTHROPIC_API_KEY"),
        ("gpt", "broken", "--model"),
        ("local:gone.gguf", "broken", "no file"),
    ],
)
def test_a_model_that_needs_no_call_to_be_judged(doctor, name, state, said):
    check = doctor("--model", name)[f"model {name}"]
    assert check.startswith(state) and said in check


@pytest.mark.skipif(not extras.installed("local"), reason="needs the local extra")
def test_the_stock_engine_is_named_with_its_cause_where_a_stage_would_use_it(doctor, monkeypatch):
    monkeypatch.setenv("STORM_ENGINE", "stock")
    assert doctor()["engine"].startswith("ok: The stock build. STORM_ENGINE")
    assert "engine" not in doctor("--model", "agent")
    monkeypatch.setenv("STORM_ENGINE", "fast")
    assert doctor()["engine"].startswith("broken")


def test_a_missing_extra_is_broken_only_where_it_is_needed(doctor, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    monkeypatch.setenv("STORM_FORMATS", "pdf")
    checks = doctor()
    assert checks["extra slides"].startswith("off") and '".[slides]"' in checks["extra slides"]
    assert checks["extra pdf"].startswith("broken") and '".[pdf]"' in checks["extra pdf"]
    assert checks["model local"].startswith("broken") and '".[local]"' in checks["model local"]


def test_a_missing_or_unsuitable_library_is_named(doctor, monkeypatch):
    wanted = ["no-such-library", "httpx<0.1", "only-wanted-by; extra == 'pdf'"]
    monkeypatch.setattr(metadata, "requires", lambda name: wanted)
    check = doctor("--model", "agent")["install"]
    assert "no-such-library is missing; httpx is" in check and "only-wanted-by" not in check


def test_wrong_settings_are_a_finding(doctor):
    Path("storm.toml").write_text("efort = 'low'")
    assert "Did you mean 'effort'" in doctor()["settings"]


def test_searches_are_tried_only_where_a_run_would_use_them(doctor, engines, monkeypatch):
    monkeypatch.setenv("STORM_MODEL", "agent")
    with Exa([result("https://example.org/a", "A", "Text.")]) as exa:
        exa.use(monkeypatch)
        assert doctor()["search exa"].startswith("ok")
        monkeypatch.setenv("EXA_API_KEY", "wrong-key")
        assert "Check EXA_API_KEY" in doctor()["search exa"]
        monkeypatch.setenv("STORM_SOURCES", "docs")
        assert doctor()["search"].startswith("off") and len(exa.searches) == 2
    engines.faults = dict(BLOCK)
    assert "brave blocks this address" in doctor("--retriever", "web")["search web"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("api_base = 'https://models.test/v1'\nmodel = 'm'", "model m"),
        ("searxng_url = 'https://search.test'\nretrievers = 'searxng'", "search searxng"),
    ],
)
def test_a_server_that_only_a_file_names_needs_consent(doctor, text, name):
    Path("storm.toml").write_text(text)
    assert "you have not allowed" in doctor()[name]


@pytest.mark.skipif(not extras.installed("local"), reason="needs the local extra")
def test_the_disk_must_be_writable_and_hold_what_is_still_to_come(doctor, monkeypatch):
    Path("runs").write_text("a file")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**9))
    checks = doctor()
    assert "Can't write to runs" in checks["disk runs"] and checks["disk data"].startswith("ok")
    assert checks["disk downloads"].startswith("broken") and "HF_HOME" in checks["disk downloads"]
    assert doctor("--model", "agent")["disk cache"].startswith("ok")
