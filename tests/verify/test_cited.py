import pytest
from hypothesis import given
from hypothesis import strategies as st

from storm.core.tree import Sentence
from storm.render.markdown import render_markdown
from storm.verify.cited import read_cited
from tests.render import samples

A, B = "https://a.example/x", "https://b.example/y_(z)"
ONE, TWO = "Gates rise.", "Ships wait."


def cited(text):
    return [(s.text, *s.targets, *s.dangling) for s in read_cited(text).statements]


@pytest.mark.parametrize(
    "text",
    [
        f"Gates rise.[1] Ships wait.[2]\n\n## References\n\n1. [A]({A})\n2. B. {B}.",
        f"Gates rise [1]. Ships wait [2].\n\n# SOURCES\n[1] A, {A}\n[2] <{B}>",
        f"Gates rise. [1]\nShips wait. [2]\n\n**References:**\n\n- [1] {A}\n- [2] {B}",
        f"Gates rise.[1] Ships wait.[2]\n\nReferences:\n1. {A}\n1. {B}",
        f"Gates rise.[1] Ships wait.[2]\n\n## Quellen\n\n1. {A}\n2. {B}",
        f"Gates rise.[1] Ships wait.[2]\n\n[1]: {A}\n[2]: {B}",
        f"Gates rise.[3] Ships wait.[7, p. 4]\n\n## Works cited\n\n3. {A}\n7. {B}",
        f"Gates rise.\\[1\\] Ships wait.<sup>[2]</sup>\n\n## References\n\n1. {A}\n2. {B}",
        f"Gates rise.[^a] Ships wait.[^2]\n\n[^a]: {A}\n[^2]: The B page,\n    [here]({B})",
        f"[Gates]({A}) rise. Ships wait ([The Courier]({B})).",
        f"Gates rise.[[1]]({A}) Ships wait. [2]({B})",
        f"Gates rise ({A}). Ships wait. Source: {B}",
        f'<p><a href="{A}">Gates</a> rise.</p>\n\n> Ships [wait][b].\n\n[b]: {B}',
        f"Gates rise[3]. Ships wait[4].\n\n[1] [3] a.example\n{A}\n[2] [4] [PDF] B [9] | C\n{B}",
        f"Gates rise[3]. Ships wait[2].\n\n[1] [3] On gates\n\n{A}\n\n[2] On ships\n\n{B}",
        f"Gates rise.[1] Ships wait.[2]\n\n[1]({A})\n[2]({B})",
        f"Gates rise.[1] Ships wait.[2]\n\n- [[1]]({A}) On gates\n- [2. On ships]({B})",
        f"Gates rise.[1] Ships wait.[2]\n\nSources:\n[1] {A} [2] {B}",
        f"Gates rise.[1] Ships wait.[2]\n\n## References\n{A}\n{B}",
        f"Gates rise【1†L4-L9】. Ships wait.【2】\n\n【1】概况：{A}。\n［2］船（{B}），2020年",
        f"[cite_start]Gates rise [cite: 1]. Ships wait [web:2].\n\n[1] {A}\n[2] {B}",
        f"Gates rise<sup>1</sup>. Ships wait.²\n\n<sup>1</sup> {A}\n\n² {B}",
        f'Gates rise.<sup><a href="#r">1</a></sup> Ships wait.<sup>[2]({B})</sup>\n\n1. {A}',
        f"---\ntitle: T\n---\n- **Gates** rise.[1]\n- Ships wait.[2]\n\n[1] {A}\n\n[2] {B}",
    ],
)
def test_every_citation_style_reads_alike(text):
    assert cited(text) == [(ONE, A), (TWO, B)]


@pytest.mark.parametrize(
    "markers",
    ["[1][2]", "[1, 2]", "[1-2]", " [1], [2]", "【1，2】", "[cite: 1, 2]", "<sup>1,2</sup>"],
)
def test_a_sentence_may_cite_several(markers):
    assert cited(f"{ONE}{markers}\n\n[1]: {A}\n[2]: {B}") == [(ONE, A, B)]


@pytest.mark.parametrize("entry", ["docs/a.md", "Notes, `docs/a.md`", "[N](docs/a.md), p. 2"])
def test_a_reference_may_be_a_path(entry):
    assert cited(f"{ONE}[1]\n\n## References\n\n1. {entry}") == [(ONE, "docs/a.md")]


def test_a_marker_without_a_readable_reference_dangles():
    text = f"{ONE}[1] {TWO}[5][^x]\n\n## References\n\n1. Smith, A book, 1999."
    assert cited(text) == [(ONE, "[1]"), (TWO, "[5]", "[^x]")]


def test_a_list_without_numbers_resolves_nothing_if_it_is_too_short():
    assert cited(f"{ONE}[1][3]\n\n## References\n\n- {A}\n- {B}") == [(ONE, "[1]", "[3]")]


def test_a_power_is_no_marker():
    text = f"It has 2<sup>16</sup> slots on 4 m².<sup>1</sup>\n\n[1] {A}"
    assert cited(text) == [("It has 2^16 slots on 4 m².", A)]


def test_other_languages_keep_their_sentences():
    text = "Sie kam am 7. März an [1]. Das kostete 3 Mio. Euro [1].\n\n[1] 概况：a.md。"
    assert cited(text) == [("Sie kam am 7. März an.", "a.md"), ("Das kostete 3 Mio. Euro.", "a.md")]


def test_code_is_no_claim_and_no_marker():
    text = f"# T\n\n```\n# References\nx = a[1]\n```\n\nUse `a[1]` or b[0].\n\n[1]: {A}"
    assert cited(text) == [("Use `a[1]` or b[0].",)]


def test_rows_keep_their_column_names():
    text = f"| Gate | Span | Built |\n|-|-|-|\n| North | 60 m [1] | 2014 |\n\n[1]: {A}"
    assert cited(text) == [("Gate: North; Span: 60 m; Built: 2014", A)]


def test_a_section_called_sources_hides_no_cited_sentence():
    assert cited(f"# Iron\n\n## Sources\n\n{ONE}[1]\n\n## References\n\n1. {A}") == [(ONE, A)]


def test_statements_know_their_lines():
    text = f"---\ntitle: T\n---\n\n{ONE}[1]\n{TWO}\n\n- {ONE}"
    assert [s.line for s in read_cited(text).statements] == [5, 6, 8]


@pytest.mark.parametrize("study", [samples.article(), samples.report()])
def test_our_own_markdown_round_trips(study):
    read = read_cited(render_markdown(study.article))
    written = [s for s in study.article.sentences() if s.citations]
    assert read.title == study.article.title
    assert [
        (s.text.removeprefix(f"{s.label}: "), {t.replace("%20", " ") for t in s.targets})
        for s in read.statements
    ] == [(s.text, {e.url for e in s.citations}) for s in written]


WORDS = st.sampled_from(
    ["gate", "3.5", "Dr. No", "[2]", "a*b*", "<b>", "x_y", "&amp;", "|", "“So. It is”", "潮", "\\"]
)
SENTENCES = st.lists(WORDS, max_size=6).map(lambda words: " ".join(["The", *words, "ends."]))


@given(st.lists(st.tuples(SENTENCES, st.sampled_from([A, "a.md"])), min_size=1, max_size=4))
def test_any_sentence_of_ours_comes_back_with_its_source(pairs):
    lead = [Sentence(text=text, citations=(samples.quote(text, url),)) for text, url in pairs]
    assert cited(render_markdown(samples.brief(samples.paragraph(*lead))))[:-1] == pairs


@given(st.lists(st.sets(st.integers(1, 3)), min_size=1, max_size=6), st.booleans(), st.booleans())
def test_markers_stay_with_their_sentence(marks, before_stop, footnotes):
    caret, prose, expected = "^" * footnotes, [], []
    for index, numbers in enumerate(map(sorted, marks)):
        markers = "".join(f"[{caret}{n}]" for n in numbers)
        prose.append(f"Gate {index} rises" + (f"{markers}." if before_stop else f".{markers}"))
        expected.append((f"Gate {index} rises.", *(f"{A}{n}" for n in numbers)))
    references = "".join(f"\n[{caret}{n}]: {A}{n}" for n in (1, 2, 3))
    assert cited(" ".join(prose) + "\n" + references) == expected


PIECES = ["[1]", "[^a]", "[^a]: ", "\n", "\n\n", "1. ", "- ", "|", "|-|\n", "`", "(", ")", "[", "]"]
PIECES += ["<sup>", "</sup>", "【2】", "²", "1", "[1](a.md)", "<a href='#'>"]
PIECES += [A, "Word. ", "# ", "References", "<a href='x'>", "</a>", "\ue000", "&#xe000;", "\\", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_markup_gives_clean_statements(text):
    for statement in read_cited(text).statements:
        assert statement.text == " ".join(statement.text.split()) != ""
        assert "\ue000" not in statement.text
        assert 1 <= statement.line <= text.count("\n") + 1


def test_a_marker_takes_a_no_break_space_along():
    (statement,) = read_cited("It is 41 m high\xa0[1].\n\n[1] https://example.org/a").statements
    assert (statement.text, statement.targets) == ("It is 41 m high.", ("https://example.org/a",))
