from storm.core.records import Passage
from storm.evidence.quotes import evidence_in
from storm.writing.small.candidates import VariedChoice
from storm.writing.small.pool import Pool
from storm.writing.small.themes import in_order

STORY = "The Alton mill burned down in 1902. The Alton mill was rebuilt in brick."


def pool_of(pages, topic="Alton mill", embed=None, titles=None):
    titles = titles or {}
    passages = [Passage(text=t, url=url, title=titles.get(url, "Page")) for url, t in pages.items()]
    return Pool([topic], [e for p in passages for e in evidence_in(p, "src-001")], {}, embed)


def test_mirrors_count_once_and_are_no_agreement():
    pool = pool_of({f"https://{host}.example/a": STORY for host in "abc"})
    assert [(c.evidence.url, c.echoes) for c in pool.candidates] == [
        ("https://a.example/a", ())
    ] * 2


def test_what_independent_sources_report_ranks_first():
    pool = pool_of(
        {
            "https://a.example": "Alton mill employed 40 weavers. Alton mill shipped 90 bales.",
            "https://b.example": "Some 90 bales were shipped by the Alton mill.",
        }
    )
    own = [c for c in pool.candidates if c.evidence.url == "https://a.example"]
    assert "bales" in own[0].quote
    assert [len(c.echoes) for c in own] == [1, 0]


def test_a_document_off_the_topic_is_no_evidence():
    pool = pool_of({"a.md": STORY, "b.md": "Whisk the eggs, and grind pepper from a mill."})
    assert {c.evidence.url for c in pool.candidates} == {"a.md"}


def test_a_persona_is_steered_to_what_nobody_has_used():
    pool, told = pool_of({"a.md": STORY}), VariedChoice()
    assert pool.best(["mill burned"], 1, told) != pool.best(["mill burned"], 1, told)


def test_events_are_put_in_order():
    pool = pool_of({"a.md": "The Alton mill closed in May 1950. " + STORY})
    assert ["1902" in c.quote for c in in_order(pool.candidates)] == [True, False, False]


def test_the_real_search_model_finds_meaning_without_shared_words():
    from storm.core.progress import Progress
    from storm.retrieval import embeddings

    if not embeddings.is_cached():
        embeddings.download(Progress())
    pages = {"a.md": STORY + " The Alton mill employed forty weavers."}
    assert pool_of(pages).best(["fire"], 1) == []
    assert "burned" in pool_of(pages, embed=embeddings.embed).best(["fire"], 1)[0].quote
