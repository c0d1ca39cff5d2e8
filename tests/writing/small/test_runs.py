"""The small Author's dialogues, and how the article is made of them."""

import re
from collections import Counter
from pathlib import Path

import pytest

from storm.core.tree import Code
from tests.mocks import exa, zephyr
from tests.mocks.scribe import field, numbered

FAREWELL = {"question": "That is all. Thank you so much for your help!"}


def turns(research):
    return [turn for log in research.study.conversations for turn in log.turns]


@pytest.fixture
def rewording(model):
    """A model that changes every line, however short."""
    model.scribe.steps["reword"] = lambda request: {
        "sentences": [
            re.sub(r"(?<!indeed) (?=[a-z]+ [a-z])", " indeed ", line, count=1).replace(
                " slots.", " slots in all."
            )
            for line in model.scribe.reword(request)["sentences"]
        ]
    }


def test_no_passage_is_worded_twice(research, rewording):
    research.succeeds("--effort", "medium")
    lines = Counter(t for r in research.asked("reword") for t in numbered(r, "Lines").values())
    assert len(lines) > 10 and set(lines.values()) == {1}
    shown = Counter(quote for turn in turns(research) for quote in turn.snippets)
    assert set(shown.values()) == {1}


def test_the_article_is_made_of_the_answers_and_adds_to_no_log(research, rewording):
    def logs():
        return {path: path.read_bytes() for path in research.folder.glob("conversations/*")}

    research.succeeds("--until", "dialogues")
    before, worded = logs(), len(research.asked("reword"))
    research.succeeds()
    assert before and (logs(), len(research.asked("reword"))) == (before, worded)

    article, answers = research.study.article, " ".join(turn.answer for turn in turns(research))
    _, *told = article.sentences()  # the opening is written from the first answer's quotes
    assert len(told) > 10 and [s.text for s in told if s.text not in answers] == []
    shown = {quote for turn in turns(research) for quote in turn.snippets}
    assert {item.quote for item in article.evidence()} <= shown


def test_one_line_says_that_a_small_model_wrote_it(research):
    research.succeeds("--format", "md,html")
    assert research.text.count("small language model") == 1
    assert "small language model" in (research.folder / "article.html").read_text()
    research.succeeds("--model-size", "large")
    assert "small language model" not in research.text


def test_a_page_off_the_subject_reaches_neither_the_model_nor_the_article(research, model):
    Path("docs/omelette.md").write_text(
        "# Omelette\n\nAn omelette is a dish of beaten eggs that are fried in butter. "
        "Diners queue for omelettes at Mont Saint-Michel, where an inn has made them since 1888."
    )
    research.succeeds()
    assert "9443" in research.text
    assert not any(
        "omelette" in t.lower() for t in [research.text, *(r.user for r in model.requests)]
    )


def test_a_plain_fact_is_told(study):
    page = (
        "# Treaty of Paris\n\nThe Treaty of Paris was the peace that ended the American "
        "Revolutionary War. The parties signed the treaty in Paris in 1783. "
        "Britain recognised the independence of the United States in the treaty."
    )
    _, found = study("Treaty of Paris", {"treaty.md": page})
    [told] = [s for s in found.article.sentences() if "1783" in s.text]
    assert (told.outcome, found.article.dropped) == ("written", ())
    assert told.citations[0].quote == "The parties signed the treaty in Paris in 1783."


def test_code_is_unchanged_and_makes_no_heading(research):
    research.succeeds()
    code, article = "# comment\nx = 0.9\nfirst = queue.slots[1]", research.study.article
    assert [block.code for block in article.blocks() if isinstance(block, Code)] == [code]
    assert f"\n{code}\n```" in research.text
    assert "comment" not in [section.heading for section in article.walk()]


def test_on_the_web_a_question_becomes_a_search_whose_page_is_read(research, model, monkeypatch):
    survey = "A survey in 2024 found that 61 firms run the Zephyr queue in production."
    with exa.Exa() as web:

        def queries(_):
            web.results = [exa.result("https://survey.example/", "Zephyr queue survey", survey)]
            return {"queries": ["firms in production"]}

        web.use(monkeypatch)
        model.scribe.steps["queries"] = queries
        research.succeeds("--retriever", "exa", "--effort", "medium")
    assert "firms in production" in [search["query"] for search in web.searches]
    assert any(survey in turn.snippets for turn in turns(research))


def test_the_farewell_ends_a_dialogue(research, model):
    model.scribe.steps["ask"] = lambda request: (
        FAREWELL if "Historian" in field(request, "Your focus") else model.scribe.ask(request)
    )
    research.succeeds("--max-turns", "4")
    assert ["Historian" in request.user for request in research.asked("ask")].count(True) == 1
    assert turns(research) and not any("Thank you" in turn.question for turn in turns(research))


def test_a_writer_stops_when_nothing_is_left_to_read(research):
    research.succeeds("--max-perspectives", "0", "--max-turns", "20")
    assert 0 < len(turns(research)) < 20
    assert all(turn.snippets for turn in turns(research))


def test_sources_on_something_else_give_no_article(storm, model):
    zephyr.write()
    assert storm("research", "Medieval falconry", "-s", "docs", "--effort", "low").code == 1
    assert not Path("runs/medieval-falconry/article.md").exists()


def test_persona_context_and_language_reach_their_steps(research):
    flags = ("--persona", "Skeptic", "--context", "For children", "--language", "de")
    research("--max-perspectives", 0, *flags)
    assert any("Your focus: Skeptic" in request.user for request in research.asked("ask"))
    assert (written := research.asked("reword"))
    assert all("For children" in r.user and "German" in r.user for r in written)


@pytest.mark.parametrize("reply", ["", "I'm sorry, but I can't help with that."])
def test_quotations_never_stand_in_for_a_dead_writer(research, model, reply):
    model.scribe.steps.update(dict.fromkeys(["reword", "opening"], reply))
    result = research()
    assert (result.code, (research.folder / "article.md").exists()) == (1, False)
    assert "no usable" in result.err.splitlines()[-1]
    model.scribe.steps.clear()
    assert research().code == 0
