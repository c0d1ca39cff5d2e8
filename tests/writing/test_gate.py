import json
from contextlib import asynccontextmanager
from dataclasses import replace

import httpx2
import huggingface_hub
import pytest

from storm.core import extras
from storm.core.errors import ModelError, UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.evidence import entailment
from storm.lm.models import Backends, Models
from storm.writing.gate import Claim, choose_gate
from tests.mocks.chat import ChatServer, Fault, script

BUILT = "The harbour board hired Tern Works to build the barrier, which opened in June 2014."
SURGE = "Its five gates held back a record surge of 4.9 metres in October 2021."
HONEST = Claim(
    text="The Wendmouth barrier, opened in 2014, withstood a 4.9-metre surge in 2021.",
    quotes=(BUILT, SURGE),
    known="Wendmouth Barrier",
)
SWAPPED = Claim(text="Tern Works hired the harbour board to build the barrier.", quotes=(BUILT,))
PADDED = Claim(text="The barrier opened in 2014 to wide acclaim.", quotes=(BUILT,))
CHANGED = Claim(text="The barrier opened in 2012.", quotes=(BUILT,))
GERMAN = Claim(
    text="Die fünf Tore hielten im Oktober 2021 eine Rekordflut zurück.", quotes=(SURGE,)
)
local = pytest.mark.skipif(not extras.installed("local"), reason="needs the local extra")


@asynccontextmanager
async def checking(folder, progress=None, **values):
    settings, steps, progress = Settings(**values), Steps(folder), progress or Progress()
    async with Backends(settings, progress) as backends:
        yield await choose_gate(
            settings, Models(settings, steps, backends, progress), steps, progress
        )


def rulings(*passed):
    faults = [{"sentence": n, "reason": "Unsaid"} for n, ok in enumerate(passed, 1) if not ok]
    return json.dumps({"faults": faults, "supported": [n for n, ok in enumerate(passed, 1) if ok]})


def passes(verdicts):
    return [verdict.supported for verdict in verdicts]


@local
async def test_the_entailment_model_passes_only_the_honest_fusion_and_a_rerun_loads_none(
    tmp_path, monkeypatch
):
    async with checking(tmp_path) as checker:
        verdicts = await checker.check([HONEST, SWAPPED, PADDED, CHANGED])
    assert passes(verdicts) == [True, False, False, False]
    assert "nli-deberta" in checker.name

    monkeypatch.setattr(entailment, "_loaded", {})
    async with checking(tmp_path) as checker:
        assert await checker.check([PADDED, HONEST]) == [verdicts[2], verdicts[0]]
    assert not entailment._loaded


@local
async def test_curly_quotation_marks_are_read_as_straight_ones(tmp_path):
    straight = 'The board\'s chair called the barrier "a bargain".'
    curly = "The board’s chair called the barrier “a bargain”."
    quote = '"The barrier is a bargain," the board\'s chair said.'
    quotes = (quote, "“The barrier is a bargain,” the board’s chair said.")
    claims = [Claim(text=text, quotes=(each,)) for text in (straight, curly) for each in quotes]
    async with checking(tmp_path) as checker:
        first, *others = await checker.check(claims)
    assert first.supported and others == [first] * 3


@local
async def test_the_embedded_writer_gets_a_multilingual_check_and_a_warning(tmp_path):
    wrong = ["Die fünf Tore hielten im Oktober 2021 keine Rekordflut zurück.", "Der Markt ist alt."]
    claims = [GERMAN, *(Claim(text=text, quotes=(SURGE,)) for text in wrong)]
    async with checking(tmp_path, progress := Progress(), language="de") as checker:
        assert passes(await checker.check(claims)) == [True, False, False]
    assert "multilingual" in checker.name and "deberta" not in checker.name
    assert "aren't English" in progress.warnings[0]


@local
async def test_a_failed_download_names_the_model_and_the_way_out(tmp_path, monkeypatch):
    def offline(*_):
        raise httpx2.ConnectError("https://hub.example/?signature=secret")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    absent = replace(entailment.ENTAILMENT, repository="example/absent")
    with pytest.raises(ModelError, match=r"example/absent.*STORM_CHECKER=model") as caught:
        await entailment.Scorer(absent, Steps(tmp_path), Progress()).score("a", "b")
    assert "secret" not in str(caught.value)


async def test_the_embedded_writer_is_never_its_own_judge(tmp_path):
    with pytest.raises(UsageError, match="too small"):
        async with checking(tmp_path, checker="model"):
            pass


async def test_an_own_server_judges_rather_than_the_hub_being_contacted(tmp_path, monkeypatch):
    monkeypatch.setattr(entailment.Encoder, "folder", lambda _: None)
    with ChatServer(script(rulings(True, False))) as server:
        async with checking(tmp_path, model="m", api_base=server.url) as checker:
            verdicts = await checker.check([HONEST, CHANGED, SWAPPED])
    assert passes(verdicts) == [True, False, False]
    assert checker.name == "exact checks and m as judge"
    (request,) = server.requests
    assert CHANGED.text not in request.user


@local
async def test_the_english_model_never_reads_another_language(tmp_path):
    quoted = Claim(text="The gates held.", quotes=("Die Tore haben nicht gehalten.",))
    with ChatServer(script(rulings(True, False))) as server:
        values = {"model": "m", "api_base": server.url, "checker": "entailment"}
        async with checking(tmp_path, **values) as checker:
            assert passes(await checker.check([GERMAN, quoted])) == [True, False]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "reply", ["Sure!", Fault(text=None), rulings(True), rulings(True, True, True)]
)
async def test_an_unusable_ruling_is_a_failure(tmp_path, reply):
    with ChatServer(script(reply)) as server:
        values = {"model": "m", "api_base": server.url, "checker": "model"}
        async with checking(tmp_path, **values) as checker:
            with pytest.raises(ModelError, match="no usable reply"):
                await checker.check([HONEST, SWAPPED])
