"""What must hold for any input, of the things that storm parses or transforms."""

import re

import orjson
from hypothesis import given
from hypothesis import strategies as st

from storm.core.errors import UsageError
from storm.core.hygiene import clean, strip_markers
from storm.core.records import Passage
from storm.core.slug import slug
from storm.core.tree import Sentence
from storm.evidence.quotes import evidence_in, locate, spans
from storm.pages import edits
from storm.pages.lock import Lock, Seen, lock_path, read_lock, stored, write_lock
from storm.pages.publish import numbered
from tests.render.samples import brief, paragraph, quote

WORDS = st.sampled_from(["gate", "Müller", "1902", "3.5", "潮", "(old)", "`a[1]`", "x[0]", "[sic]"])
SENTENCES = st.lists(WORDS, min_size=3, max_size=8).map(lambda w: f"The {' '.join(w)} mill")
MARKERS = st.lists(st.sampled_from(["[1]", "[12]", "[3, 4]", "[5–7]", "[citation needed]", "[^a]"]))
URLS = st.sampled_from([f"{name}.md" for name in "abcde"])


@given(st.lists(st.tuples(SENTENCES, MARKERS, st.sampled_from(["{}.", ".{}", " {}."]))))
def test_stripping_gives_back_the_text_as_it_was_before_it_was_marked(parts):
    marked = [text + (place.format("".join(run)) if run else ".") for text, run, place in parts]
    assert strip_markers(" ".join(marked)) == " ".join(f"{text}." for text, *_ in parts)


@given(st.lists(st.tuples(SENTENCES | st.just("It stood by the river"), st.sampled_from(" \n"))))
def test_quotes_are_whole_sentences_in_order_and_each_can_be_found_again(parts):
    text = "".join(f"{sentence}.{space}" for sentence, space in parts)
    passage = Passage(text=text, url="a.pdf", title="A", page=4)
    found = list(spans(passage))
    assert [end for _, end in found] == sorted({end for _, end in found})
    assert all(re.fullmatch(r"(?s)(The|It) .*(mill|river)\.", text[a:b]) for a, b in found)
    for item in evidence_in(passage, "src-001"):
        assert locate({passage: "src-001"}, "a.pdf", item.quote) == item


def citing(pairs):
    cited = (Sentence(text=text, citations=(quote(text, url),)) for text, url in pairs)
    return brief(paragraph(*cited))


@given(st.lists(st.lists(st.tuples(st.sampled_from("ABCD"), URLS), min_size=1), max_size=5))
def test_through_any_updates_a_number_is_never_shared_lost_or_taken_from_a_cited_source(versions):
    old, numbers = None, {}
    for new in map(citing, versions):
        after, cited = numbered(old, new, numbers), {item.url for item in new.evidence()}
        assert sorted(after.values()) == list(range(1, len(after) + 1))
        assert cited <= after.keys() and len(after) >= len(numbers)
        assert all(after[url] == numbers[url] for url in cited & numbers.keys())
        old, numbers = new, after


@given(
    st.lists(
        st.text("aA -+./β語\n", max_size=4) | st.text("ab").map(("a" * 59).__add__), unique=True
    )
)
def test_texts_share_a_slug_only_if_they_differ_in_case_or_hyphens_alone(texts):
    plain = {text.lower().replace("-", " ") for text in texts}
    assert len(plain) <= len({slug(text) for text in texts})
    assert len(texts) == len({slug(text, unique=True) for text in texts})


def lock_of(pairs, files):
    return Lock(
        lines=edits.fingerprints("\n".join(text for text, _ in pairs)),
        research={"topic": "Mill"},
        layout={},
        links={},
        sources={"docs": {name: Seen(hash=name) for name in files}},
        personas=(),
        numbers=numbered(None, citing(pairs), {}),
        article=stored(citing(pairs)),
    )


@given(st.lists(st.tuples(st.text().map(clean), URLS), max_size=4), st.lists(st.text(), max_size=4))
def test_a_lock_comes_back_whole_and_its_bytes_do_not_depend_on_order(pairs, files):
    write_lock("a.md", lock := lock_of(pairs, files))
    write_lock("b.md", lock_of(pairs, reversed(files)))
    assert lock_path("a.md").read_bytes() == lock_path("b.md").read_bytes()
    assert read_lock("a.md", Lock) == lock
    assert stored(lock.tree("a.md")) == lock.article
    assert sorted(lock.texts()) == sorted(s.text for s in citing(pairs).sentences())


@given(st.data())
def test_a_damaged_lock_is_read_or_refused_with_the_way_out(data):
    write_lock("a.md", lock_of([("The mill burned.", "a.md")], ["a.md"]))
    node = whole = orjson.loads(lock_path("a.md").read_bytes())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.integers(0, 3))):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, -1, 2, "", "x", [], [[]], {}, {"a": 1}]))
    text = orjson.dumps(whole)
    lock_path("a.md").write_bytes(text[: data.draw(st.none() | st.integers(0, len(text)))])
    try:
        lock = read_lock("a.md", Lock)
        assert lock.format == 2 and all(number > 0 for number in lock.numbers.values())
        assert lock.tree("a.md").format == 2
    except UsageError as error:
        assert "storm build --force a.md" in str(error)
