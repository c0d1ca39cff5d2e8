import pytest
from hypothesis import given
from hypothesis import strategies as st

from storm.core.errors import SourceError
from storm.sources import documents
from storm.sources.documents import parse

NOTE = """---
title: The Café log
url: https://ann:hunter2@example.org/log
date: 2021-12-10T08:00:00
---

* [Home](https://example.org/)
* [News](https://example.org/news)

## Ports

The **server** listens on [port 9443](https://example.org/p),[[3]](https://example.org/#n3)
set by `ports[1]`.[12] ![logo](logo.png) See [[Runbook#Start|the runbook]] and [[Backups]].

- The café opened<span hidden>, says a lie</span> in May. <!-- unseen -->

| Name | Port |
|---|---|
| api | 9443 |

```python
# comment
x = a[1]

- [kept](link)
- [too](link)
```
"""


def read(text, name, **options):
    return [(p.kind, p.text) for p in parse(text.encode(), name, **options).passages]


def test_markdown_becomes_plain_passages_with_their_place():
    document = parse(NOTE.encode(), "log.md")
    assert (document.title, document.url) == ("The Café log", "https://example.org/log")
    assert [(p.kind, p.line, p.text) for p in document.passages] == [
        (
            "prose",
            12,
            "The server listens on port 9443, set by `ports[1]`. See the runbook and Backups.",
        ),
        ("item", 15, "The café opened in May."),
        ("row", 19, "Name: api; Port: 9443"),
        ("code", 21, "# comment\nx = a[1]\n\n- [kept](link)\n- [too](link)"),
    ]
    assert {(p.heading, p.date) for p in document.passages} == {("Ports", "2021-12-10")}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_note_saved_on_windows_reads_the_same(encoding):
    saved = NOTE.replace("\n", "\r\n").encode(encoding)
    assert parse(saved, "LOG.MD") == parse(NOTE.encode(), "log.md")


@pytest.mark.parametrize("url", ["javascript:alert(1)", "file:///etc/passwd", "other.md"])
def test_front_matter_can_only_point_at_the_web(url):
    assert parse(f"---\nurl: {url}\n---\nSome text.".encode(), "a.md").url == "a.md"


def test_broken_front_matter_names_the_line_and_a_rule_is_not_front_matter():
    with pytest.raises(SourceError, match=r"a\.md.*front matter.*line 3"):
        parse(b"---\nok: 1\ntitle: a: b\n---\nText.", "a.md")
    assert read("---\n\nFirst part.\n\n---\n", "a.md") == [("prose", "First part.")]


def test_hard_wrapped_text_keeps_headings_lists_and_code_apart():
    text = (
        "Loops\n*****\n\nA loop repeats its body while the condition\nholds, like this:\n\n"
        "   while x[1]:\n       step()\n\n   done()\n\n1. The condition is tested before\n"
        "   every pass.\n\n   It may be false at once, and then nothing runs.\n"
    )
    assert read(text, "loops.txt") == [
        ("prose", "A loop repeats its body while the condition holds, like this:"),
        ("code", "while x[1]:\n    step()\n\ndone()"),
        ("item", "The condition is tested before every pass."),
        ("prose", "It may be false at once, and then nothing runs."),
    ]
    assert parse(text.encode(), "loops.txt").title == "Loops"


def test_html_gives_only_what_a_visitor_sees():
    seen = "The bridge opened in 1932 and carries eight lanes of traffic over the harbour."
    page = f"""<!doctype html><html><head><title>Bridge | News</title>
    <meta property="article:published_time" content="2020-03-04"><style>.x {{display: none}}</style>
    </head><body><nav><a href="/">Home</a></nav><article><h1>Bridge</h1>
    <p>{seen}<sup><a href="#n">[1]</a></sup></p><p hidden>Secret one is hidden from all.</p>
    <p style="font-size:0">Secret two is hidden.</p><p class="x">Secret three is hidden.</p>
    <p>{"It weighs 10<sup>6</sup> tonnes, which is more than the others do. " * 4}</p>
    <table><tr><th>Span</th><th>Metres</th></tr><tr><td>Main</td><td>503</td></tr></table>
    </article></body></html>"""
    document = parse(page.encode(), "https://example.org/download?id=7")
    texts = [p.text for p in document.passages]
    assert (document.title, document.date) == ("Bridge", "2020-03-04")
    assert (texts[0], texts[-1]) == (seen, "Span: Main; Metres: 503")
    assert "10^6 tonnes" in texts[1]
    assert "Secret" not in str(texts)


@pytest.mark.parametrize(
    "text",
    [
        'Town,Dead\n"Elm, IL","6,5"\n',
        "Town;Dead\r\nElm, IL;6,5\r\n",
        "Storm report;\n\n;\nTown;Dead\nElm, IL;6,5\n;\n",
        "sep=;\nTown;Dead\nElm, IL;6,5\n",
        "Town\tDead\nElm, IL\t6,5",
    ],
)
def test_rows_keep_their_column_names_however_the_table_was_saved(text):
    assert read(text, "DEAD.CSV") == [("row", "Town: Elm, IL; Dead: 6,5")]


def test_a_row_of_units_joins_the_column_names():
    text = "Town;Dead;Loss\n;-;(€ m)\nElm;6;1,5\nOak;2;3\n"
    assert read(text, "a.csv")[0] == ("row", "Town: Elm; Dead: 6; Loss (€ m): 1,5")


def test_a_drawn_formula_keeps_its_place_in_the_sentence():
    formula = r'<img class="mwe-math-fallback" aria-hidden="true" alt="{\displaystyle N}">'
    rest = "objects, the method first computes how alike each pair of them is. " * 4
    page = f"<html><body><article><p>Given {formula} {rest}</p></article></body></html>"
    assert read(page, "a.html")[0][1].startswith("Given `N` objects")


def test_docstrings_and_comments_are_prose_and_the_rest_is_code():
    source = "class Log:\n    def flush(self):\n"
    source += '        """Write every page to disk."""\n        return a[1]\n'
    passages = parse(source.encode(), "log.py").passages
    assert [(p.kind, p.heading, p.line, p.text) for p in passages[-2:]] == [
        ("prose", "Log.flush", 3, "Write every page to disk."),
        ("code", "Log.flush", 4, "return a[1]"),
    ]
    assert read("// Retries wait twice\n// as long each time.\nwait *= 2;\n", "a.go") == [
        ("prose", "Retries wait twice as long each time."),
        ("code", "wait *= 2;"),
    ]


def test_a_long_paragraph_is_cut_between_sentences():
    pieces = [text for _, text in read("The river rose again. " * 200, "a.txt")]
    assert " ".join(pieces) == ("The river rose again. " * 200).strip()
    assert all(len(p) <= documents.PASSAGE_CHARACTERS and p.endswith(".") for p in pieces)


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (bytes(range(256)) * 8, "a.txt", "not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "a.doc", "old or password-protected"),
        (b"<html><title>Just a moment...</title><p>Wait.</p>", "a.html", "bot wall"),
        (b"<html>" + b"<div>" * 5000 + b"deep", "a.html", "nest"),
        (b">" * 99 + b" deep", "a.md", "nest too deep on line 1"),
        (b'a,b\n1,2\n"x,1\n2,3\n', "a.csv", "line 3 is never closed"),
        (b"x" * (documents.MAX_TEXT_BYTES + 1), "a.md", "larger than 20 MB"),
    ],
    ids=["binary", "doc", "wall", "nested", "quoted", "unclosed", "large"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, name, cause):
    with pytest.raises(SourceError, match=cause):
        parse(data, name)


@pytest.mark.parametrize("suffix", [".md", ".txt", ".csv", ".py", ".c"])
@given(st.lists(st.sampled_from([*"a1 \n\t#*-|[]()`<>\"',;:=+", "---\n", "<p>", "\n\n", "   "])))
def test_any_text_gives_passages_on_real_lines_or_a_clear_error(suffix, parts):
    text = "".join(parts)
    try:
        passages = parse(text.encode(), f"a{suffix}").passages
    except SourceError as error:
        assert f"a{suffix}" in str(error)
    else:
        assert all(p.text.strip() and 1 <= p.line <= text.count("\n") + 1 for p in passages)
