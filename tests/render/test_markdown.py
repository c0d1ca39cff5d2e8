import re
from pathlib import Path

import lxml.html
import markdown
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from storm.core.errors import UsageError
from storm.core.tree import Bullets, Code, Grid, Quotation, Row, Sentence, Table, Timeline
from storm.render import links
from storm.render.blocks import INFERENCE
from storm.render.formats import template_kind
from storm.render.markdown import render_markdown
from storm.render.text import GENERATED, plain
from tests.render import samples
from tests.render.samples import brief, paragraph, quote, says, section

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MKDOCS = markdown.Markdown(extensions=["tables", "fenced_code"])
PROBLEM = "## {{ problem.heading }}\n\n{{ problem.body }}\n"
PIECES = [*"\\`*_[]()<>!#&|~-+=:.{}\"' \n\x00a1é", "**", "``", "1. ", "---", "&amp;", "<b>", "<!--"]
markup = st.lists(st.sampled_from([*PIECES, "http://a.b/c", "www.a.b"]), max_size=9).map("".join)


def shown(text):
    """The page as each of the two dialects shows it."""
    pages = (GITHUB.render(text), MKDOCS.reset().convert(text))
    return [lxml.html.fragment_fromstring(page, create_parent=True) for page in pages]


def citing(text, *urls):
    return Sentence(text=text, citations=tuple(quote(text, url, title=url.upper()) for url in urls))


def test_an_article_has_the_promised_order_and_one_sentence_a_line():
    text = render_markdown(samples.article().article)
    assert text.startswith(f"# Wendmouth Barrier\n\n{GENERATED}\n\nThe Wendmouth Barrier is")
    headings = re.findall(r"(?m)^## (.*)", text)
    assert (headings[0], headings[-1]) == ("What Problem It Is Solving", "References")
    assert text.index("| Opened | 12 June 2014[3] |") < text.index("## ")
    assert "regional hospital.[1][2]\nIt opened" in text
    assert "\n### Closing the gates\n" in text
    assert "\n\n\n" not in text


def test_a_report_adds_confidence_notes_inventory_and_models():
    text = render_markdown(samples.report().article)
    assert "## Has it harmed the salt marsh?\n\n*Confidence: low*\n" in text
    assert "> **Note:** “Cost” is taken" in text
    assert "| src-006 | file | Minutes | a.pdf | Skipped: It is locked. |" in text
    assert "| local | article, outline |" in text


def test_a_sentence_from_page_four_leads_to_page_four():
    for page in shown(render_markdown(samples.article().article)):
        [link] = page.xpath("//a[contains(@title, 'The flood of 1998')]")
        assert (link.text, link.get("href")[-11:]) == ("p. 4", ".pdf#page=4")


@given(markup)
@example(samples.HOSTILE)
@example("C#")
@example("`a|b`http://a.b")
def test_any_text_shows_as_itself_in_both_dialects(text):
    text += "" if plain(text) else "x"
    sentence = citing(text, "https://a.example/")
    table = Table(rows=(Row(label=text, value=sentence),))
    blocks = (paragraph(sentence, sentence), Bullets(sentences=(sentence,)), table)
    words = plain(text)
    for page in shown(render_markdown(brief(*blocks, title=text)).partition("\n## ")[0]):
        parts = [it.text_content() for it in page.xpath("h1 | p | ul/li | table//td")]
        assert parts == [words, f"{words}[1]\n{words}[1]", f"{words}[1]", words, f"{words}[1]"]
        assert {it.tag for it in page.xpath("(h1 | p | ul/li | table//td)//*")} <= {"code"}


@given(markup)
@example(samples.HOSTILE)
@example("a * b\n|`c|`")
def test_any_text_shows_as_itself_in_a_grid_a_timeline_and_a_quotation(text):
    text += "" if plain(text) else "x"
    sentence, words = citing(text, "https://a.example/"), plain(text)
    blocks = (
        Grid(columns=(text, text), rows=((None, sentence),), caption=text),
        Timeline(rows=(Row(label=text, value=sentence),)),
        Quotation(words=sentence, speaker=text),
    )
    cited, places = f"{words}[1]", "(p | table//th | table//td | ul/li | blockquote/p)"
    expected = [words, words, words, "", cited, f"{words}: {cited}", cited, f"— {words}"]
    for page in shown(render_markdown(brief(*blocks)).partition("\n## ")[0]):
        assert [it.text_content() for it in page.xpath(places)] == expected
        assert {it.tag for it in page.xpath(f"{places}//*")} <= {"code", "strong"}


def test_lists_nest_alike_in_both_dialects_and_neighbours_stay_apart():
    odd = samples.odd().article.sections[0].blocks[0]
    blocks = (samples.STEPS, odd, samples.EVENTS, samples.REMARK, samples.REMARK)
    for page in shown(render_markdown(brief(*blocks, notes=("Ours.",))).partition("\n## ")[0]):
        assert [len(it) for it in page.xpath("ol | ul | blockquote")] == [2, 2, 3, 2, 2, 1]
        assert page.xpath("ol/li/ul/li/ul/li/ul/li/text()") == ["Repeat the call.[2]"]
        assert page.xpath("ul/li/ul/li/text()") == ["Leap.[2]"]


@pytest.mark.parametrize(
    ("language", "name"), [(" C++", "c++"), ("py\n```\n# x", ""), ('a"b', ""), ("mermaid", "")]
)
def test_a_fence_names_the_language_only_if_it_is_a_plain_name(language, name):
    assert f"\n```{name}\nx\n```\n" in render_markdown(brief(Code(code="x", language=language)))


def test_a_diagram_is_a_flowchart_whose_labels_are_only_text():
    chart = samples.diagram(("end", '<b>"__a__"</b>', "x | `y`"), ("end", "%%{init}%%"))
    assert (
        "**Modules**\n\n```mermaid\nflowchart TD\n"
        '    n1["end"] -->|"x #124; y"| n2["#60;b#62;#34;#95;#95;a#95;#95;#34;#60;/b#62;"]\n'
        '    n1 --> n3["#37;#37;#123;init#125;#37;#37;"]\n```\n\nSource: [1]\n'
    ) in render_markdown(brief(chart))


def test_a_range_of_lines_is_linked_under_a_base_url():
    places = [("a.py", 10, 24), ("a.py", 7, 7), ("a.py", 3, None), ("b.md", 1, 2)]
    cited = [quote("Same.", url, line=first, last_line=last) for url, first, last in places]
    article = brief(paragraph(*(Sentence(text="A.", citations=(it,)) for it in cited)))
    for page in shown(render_markdown(article, link=links.under("https://git.example/blob/abc"))):
        ends = [href.rpartition("/")[2] for href in page.xpath("ol/li/a/@href")]
        assert ends[:-1] == ["a.py", "a.py#L7", "a.py#L10-L24", "b.md", "b.md?plain=1#L1-L2"]


def test_a_template_of_the_first_release_shows_every_kind_of_block():
    template = Path(__file__).parents[1] / "formats/v1/templates/article.md.j2"
    text = render_markdown(samples.rich().article, str(template))
    assert "| Fixed dam[1] | £340 million[1] |  | The salt" in text
    assert f"\n*{INFERENCE}* Keep the rising gates.[2]\n" in text
    for start in ("- **1957:** The", "> — Inés", "2. Raise", "```python", "```mermaid"):
        assert f"\n{start}" in text


def test_ordinary_prose_is_left_alone_and_an_address_in_it_is_no_link():
    prose = "AT&T's max_size (about ~5%) costs $3 > 2 * x, and a < b - see #4."
    text = render_markdown(brief(paragraph(says(prose), says("Visit https://ad.example/x."))))
    assert f"\n{prose}\nVisit `https://ad.example/x`.\n" in text


def test_code_is_unchanged_and_makes_no_heading():
    code = "# comment\nx = 0.9\na[1]\n```\n## still code"
    for page in shown(render_markdown(brief(Code(code=code)))):
        assert page.xpath("//pre")[0].text_content() == code + "\n"
        assert len(page.xpath("//h1 | //h2")) == 3


urls = st.sampled_from([f"https://{name}.example/" for name in "abcdef"])


@given(
    st.lists(st.lists(urls, min_size=1, max_size=3), min_size=1, max_size=5),
    st.lists(urls, unique=True),
)
def test_every_number_shown_names_its_source_and_pinned_numbers_stay(cited, earlier):
    pinned = {url: number for number, url in enumerate(earlier, 1)}
    lead = paragraph(*(citing("Fact.", *group) for group in cited))
    for page in shown(render_markdown(brief(lead), numbers=pinned)):
        listed = ["".join(item.xpath("a/@href")) for item in page.xpath("ol/li")]
        for line, group in zip(page.find("p").text.splitlines(), cited, strict=True):
            assert {listed[int(n) - 1] for n in re.findall(r"\d+", line)} == set(group)
        first_cited = list(dict.fromkeys(url for group in cited for url in group))
        assert listed[: len(earlier)] == [url if url in first_cited else "" for url in earlier]
        assert listed[len(earlier) : -1] == [url for url in first_cited if url not in earlier]


@pytest.mark.parametrize(
    ("url", "href"),
    [
        ("https://a.example/x_(y)?a=1&b=*2*", "https://a.example/x_(y)?a=1&b=*2*"),
        ("https://ann:secret@a.example/a b", "https://a.example/a%20b"),
        ("docs/a #1 (new).md", "docs/a%20%231%20%28new%29.md"),
        ("javascript:alert(1)", None),
        ("JaVaScRiPt://a.example/%0Aalert(1)", None),
        ("data:text/html,x", None),
    ],
)
def test_only_pages_and_files_become_links(url, href):
    text = render_markdown(brief(paragraph(Sentence(text="A.", citations=(quote("A.", url),)))))
    assert "secret" not in text
    for page in shown(text):
        assert page.xpath("ol/li[1]/a/@href") == ([href] if href else [])


def test_only_the_first_mention_of_another_page_is_a_link():
    lead = paragraph(says("The `WAL` of a Tidal Barrier walks."), says("A wal, a WAL, and C++."))
    pages = {"WAL": "wal.md", "Barrier": "b.md", "C": "c.md", "Tidal barrier": "self.md"}
    article = brief(lead, title="Tidal barrier", sections=(section("WAL"),))
    text = render_markdown(article, pages=pages)
    assert re.findall(r"\[\w+\]\(.*?\)", text) == ["[wal](wal.md)"]


def test_a_copy_in_the_working_folder_wins_and_still_gets_the_mark():
    Path("templates").mkdir()
    template = "---\nlang: {{ language }}\n---\n# Café {{ title }}\n" + PROBLEM
    Path("templates/article.md.j2").write_bytes(template.replace("\n", "\r\n").encode("utf-16"))
    assert render_markdown(brief()).startswith(f"---\nlang: en\n---\n# Café Barrier\n\n{GENERATED}")


def test_the_mark_comes_early_even_under_an_endless_title():
    assert GENERATED in render_markdown(brief(title="long " * 600))[:2000]


def test_a_template_can_declare_itself_a_report():
    Path("a.j2").write_text(PROBLEM)
    Path("b.j2").write_text('{% set kind = "report" %}' + PROBLEM)
    kinds = [template_kind(name) for name in ("article", "Report", "a.j2", "b.j2")]
    assert kinds == ["article", "report", "article", "report"]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "no template 'mine.j2'"),
        ("# {{ title }}\n{{ lead }}", "omits 'What Problem It Is Solving'"),
        ("## What Problem It Is Solving\n{# {{ problem.body }} #}", "omits"),
        (PROBLEM + "{% if %}", "line 4"),
        (PROBLEM + "{{ titel }}", "'titel' is undefined"),
        (PROBLEM + "{% for it in sources %}{{ it.nothing }}{% endfor %}", "nothing"),
        (PROBLEM + "{{ title.__class__.__mro__ }}", "unsafe"),
        (PROBLEM + "{% include 'other.j2' %}", "include no other file"),
        (PROBLEM + "{% set kind = 'memo' %}", "Use article or report"),
    ],
)
def test_a_template_that_cannot_work_is_refused_with_the_reason(template, message):
    if template:
        Path("mine.j2").write_text(template)
    with pytest.raises(UsageError, match=message):
        template_kind("mine.j2")
