from storm.core.records import Passage, Source
from storm.evidence.quotes import evidence_in
from storm.writing.small.findings import findings
from storm.writing.small.pool import Pool

PAGES = {
    "owner.md": "We checked the alarms and the exits of the Alton mill every week.",
    "inspector.md": "The alarms at the Alton mill were broken, and two exits were locked.",
    "news.md": "The Alton mill fire was the worst fire that any Alton mill has seen.",
}


def best(*questions):
    sources = [Source(source_id=name, source_type="file", title="", uri=name) for name in PAGES]
    passages = [Passage(text=text, url=name, title="") for name, text in PAGES.items()]
    pool = Pool(["Alton mill fire"], [e for p in passages for e in evidence_in(p, p.url)], {}, None)
    found = [f for source in findings(pool, sources, questions, 1) for f in source.findings]
    return {f.sub_question: f.source_id for f in found if f.rank == 1}


def test_a_question_finds_what_it_asks_and_not_the_story_retold():
    question = "Were the exits locked in the Alton mill fire?"
    assert best(question) == {question: "inspector.md"}


def test_a_party_is_heard_from_its_own_file():
    asked = {
        f"What does the {party} say on alarms and exits in the Alton mill fire?": f"{party}.md"
        for party in ("owner", "inspector")
    }
    assert best(*asked) == asked
