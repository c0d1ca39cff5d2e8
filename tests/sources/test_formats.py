"""The formats that teams have, each with its place for citations."""

import datetime
import io
from email.message import EmailMessage
from pathlib import Path

import orjson
import pptx
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from storm.core import extras
from storm.core.errors import SourceError
from storm.core.records import Source
from storm.retrieval.shelf import open_local
from storm.sources.documents import parse
from storm.sources.files import is_generated
from tests.mocks.office import archive, epub, open_document, parts_of, saved, word


def placed(data, name):
    data = data.encode() if isinstance(data, str) else data
    return [(p.place or p.line, p.text) for p in parse(data, name).passages]


def workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet, look = book.add_worksheet("Q3"), book.add_format
        sheet.merge_range("B2:E2", "Water by town")
        sheet.write_row("B4", ["Town", "Share", "Cost", "Read"])
        sheet.merge_range("B5:B6", "Elm")
        sheet.write("C5", 0.153, look({"num_format": "0.0%"}))
        sheet.write("D5", 1200.5, look({"num_format": '"€"#,##0.00'}))
        sheet.write("E5", datetime.date(2020, 2, 1), look({"num_format": 14}))
        sheet.write("C6", 0.9, look({"font_strikeout": True}))
        sheet.write_rich_string("D6", "10", look({"font_script": 1}), "6")
        sheet.write_row("B7", ["Hidden", 1, 2])
        sheet.set_row(6, options={"hidden": True})
        sheet.write_row("B8", ["Oak", 3])
        sheet.write_formula("D8", "=1+2", value="")
        sheet.set_column("F:XFD", None, None, {"hidden": True})
        book.add_worksheet("Notes").write("A3", "The gauge was moved in 2020.")
        unseen = book.add_worksheet("Unseen")
        unseen.write("A1", "Not this.")
        unseen.hide()
    return file.getvalue()


def test_a_sheet_is_read_as_it_is_shown_by_sheet_and_row():
    assert placed(workbook(), "a.xlsx") == [
        ("sheet Q3, row 5", "Town: Elm; Share: 15.3%; Cost: €1,200.50; Read: 2020-02-01"),
        ("sheet Q3, row 6", "Town: Elm; Cost: 10^6"),
        ("sheet Q3, row 8", "Town: Oak; Share: 3"),
        ("sheet Notes, row 3", "The gauge was moved in 2020."),
    ]
    document = parse(workbook(), "a.xlsx")
    assert document.passages[0].heading == "Water by town"
    assert "sheet Q3, row 8 have no saved result" in document.warnings[0]


def deck():
    slides = pptx.Presentation()
    for title in ("Demand rose by 12% in 2022", "Hidden", None, "Costs"):
        slide = slides.slides.add_slide(slides.slide_layouts[5 if title else 6])
        line = slide.shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
        if title:
            slide.shapes.title.text = title
        line.text = f"Slide {len(slides.slides)} holds 10"
        for text, name, value in (("3", "baseline", "30000"), (" tons", "strike", "sngStrike")):
            line.add_run().text = text
            line.runs[-1].font._element.set(name, value)
    slides.slides[1].element.set("show", "0")
    slide.notes_slide.notes_text_frame.text = "Say that costs fell."
    return slides


def test_slides_keep_their_numbers_past_a_hidden_and_an_untitled_one():
    passages = parse(saved(deck()), "a.pptx").passages
    assert [(p.place, p.heading[:6], p.text) for p in passages] == [
        ("slide 1", "Demand", "Demand rose by 12% in 2022"),
        ("slide 1", "Demand", "Slide 1 holds 10^3"),
        ("slide 3", "", "Slide 3 holds 10^3"),
        ("slide 4", "Costs", "Slide 4 holds 10^3"),
        ("slide 4", "Costs", "Say that costs fell."),
    ]


def test_an_article_and_a_query_show_the_slide(storm, model):
    slides = pptx.Presentation()
    for fact in ("is a message broker for small teams", "was rewritten in Rust in 2022"):
        slide = slides.slides.add_slide(slides.slide_layouts[1])
        slide.placeholders[1].text = f"The Zephyr queue {fact}."
    slides.save("talk.pptx")
    formats = ("--format", "html", "--format", "docx,pdf,pptx")
    assert (
        storm("research", "Zephyr queue", "-s", "talk.pptx", "--effort", "low", *formats).code == 0
    )
    for name in ("article.md", "article.html"):
        assert "slide 2" in Path("runs/zephyr-queue", name).read_text().replace("\xa0", " ")
    deck = list(pptx.Presentation("runs/zephyr-queue/article.pptx").slides)
    assert "slide 2" in deck[-1].placeholders[1].text
    notes = (slide.notes_slide.notes_text_frame.text for slide in deck if slide.has_notes_slide)
    assert "in 2022.” (slide 2)" in "".join(notes)
    assert "talk.pptx, slide 2" in storm("query", "Zephyr queue", "Rust").out


def test_a_sheets_name_stays_text_in_the_references(storm, model):
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("<b>Q3").write("A2", "The Zephyr queue is a broker for small teams.")
    assert storm("research", "Zephyr queue", "-s", "a.xlsx", "--effort", "low").code == 0
    article = Path("runs/zephyr-queue/article.md")
    assert "Q3, row 2" in article.read_text() and " <b>" not in article.read_text()
    assert storm("verify", article).code == 0


def test_slides_that_storm_made_are_no_source():
    slides = deck()
    assert not is_generated(saved(slides))
    slides.core_properties.comments = "Generated by storm."
    assert is_generated(saved(slides))


def test_open_document_text_has_its_formulas_and_no_comments_or_readings():
    body = (
        "<text:p>The <text:ruby><text:ruby-base>青葉</text:ruby-base><text:ruby-text>あおば"
        "</text:ruby-text></text:ruby> dam<office:annotation><text:p>Is it?</text:p>"
        '</office:annotation> loses <draw:frame text:anchor-type="as-char">'
        '<draw:object xlink:href="./Object 1"/></draw:frame><text:s/>percent.</text:p>'
    )
    formula = '<math xmlns="http://www.w3.org/1998/Math/MathML"><mn>12</mn></math>'
    data = open_document("text", body, **{"Object 1/content.xml": formula})
    assert placed(data, "a.odt") == [(None, "The 青葉 dam loses 12 percent.")]


def test_open_document_sheets_count_repeated_rows():
    def row(*cells):
        cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
        return f"<table:table-row>{''.join(map(cell.format, cells))}</table:table-row>"

    empty = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
    body = f'<table:table table:name="Q3">{empty}{row("Town", "Dead")}{row("Elm", 6)}</table:table>'
    assert placed(open_document("spreadsheet", body), "a.ods") == [
        ("sheet Q3, row 5", "Town: Elm; Dead: 6")
    ]


def test_open_document_slides_are_numbered():
    box = "<draw:frame><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>"
    page = f"<draw:page>{box}</draw:page>"
    data = open_document("presentation", page.format("Rain fell.") + page.format("Wind rose."))
    assert placed(data, "a.odp") == [("slide 1", "Rain fell."), ("slide 2", "Wind rose.")]


def test_a_book_is_cited_by_chapter():
    data = epub(
        '<h1>Rain</h1><p>It held 2<span class="up">8</span>&nbsp;tons'
        '<a epub:type="noteref">1</a>.</p>',
        '<p>It cost <span class="cut">900</span> 700 euros&mdash;a lot.</p>',
        css=".up { vertical-align: super } span.cut { text-decoration: line-through }",
    )
    assert placed(data, "a.epub") == [
        ("chapter “Rain”", "It held 2^8 tons."),
        ("part 2", "It cost 700 euros—a lot."),
    ]
    assert (parse(data, "a.epub").title, parse(data, "a.epub").date) == ("Dams", "2019-05-06")


def test_a_notebook_is_cited_by_cell_and_has_no_pictures():
    outputs = [
        {"text": ["1%\r9%\rmean 31.2\n"]},
        {"data": {"image/png": "QQ", "text/plain": "<F>"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Gauge\n", "It is in **Zürich**.\n", "## Mean"]},
        {"cell_type": "code", "source": "print(mean)", "outputs": outputs},
    ]
    document = parse(
        orjson.dumps({"cells": cells}), "https://example.org/a.ipynb", "application/json"
    )
    assert [(p.place, p.heading, p.text) for p in document.passages] == [
        ("cell 1", "Gauge", "It is in Zürich."),
        ("cell 2", "Mean", "print(mean)"),
        ("cell 2", "Mean", "mean 31.2"),
    ]


LATEX = r"""\documentclass{article}
\newcommand{\gauge}{Marlow}
\title{The \gauge{} gauge}
\begin{document}\maketitle
\section{Results}\label{results}
% It is out by 9 mm.
\noindent The \gauge{} gauge in Z\"urich~\cite{reed} is up 97\% always\footnote{But not in May.}.

\begin{aside}It reads $2\times10^{-5}$ at the \sout{most} \mbox{least}.\end{aside}
\input{secret}
\begin{tabular}{lrr} Town & \multicolumn{2}{c}{Dead}\\ & 2020 & 2021\\ Elm & 1 & 6\end{tabular}
\begin{tikzpicture}\node{A};\end{tikzpicture}
\end{document}
"""


def test_latex_has_its_macros_expanded_and_opens_no_other_file():
    Path("secret.tex").write_text("Not this.")
    assert placed(LATEX, "a.tex") == [
        (7, "The Marlow gauge in Zürich is up 97% always."),
        (9, "It reads 2×10^-5 at the least."),
        (None, "Town: Elm; Dead 2020: 1; Dead 2021: 6"),
        (7, "But not in May."),
    ]
    document = parse(LATEX.encode(), "a.tex")
    assert document.title == "The Marlow gauge" and "tikzpicture" in document.warnings[0]


def test_a_bibliography_is_rows():
    entry = r"@article{r19, title={The Marlow Gauge}, author={M\"uller, Ann}, year=2019}"
    assert placed(entry, "a.bib") == [
        ("entry r19", "Title: The Marlow Gauge; Authors: Ann Müller; Year: 2019")
    ]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(extras.MODULES, "formats", ("not_installed",))
    with pytest.raises(SourceError, match=r"a\.tex: reading LaTeX needs the 'formats' extra"):
        parse(b"Text.", "a.tex")


RST = """\
Gauge
=====

.. It is out by 9 mm.
.. |size| replace:: 77
.. include:: secret.rst

It holds |size| :class:`~log.Entry` objects [#]_, see `the guide <https://example.org>`_.

.. function:: level()

   Returns the level.

   .. deprecated:: 3.2
      It is slow.

.. seealso:: The other gauge
   is faster.

.. list-table::
   :header-rows: 1

   * - Town
     - Dead
   * - Elm
     - 6
"""


def test_restructured_text_is_read_with_sphinx_markup_and_opens_no_other_file():
    Path("secret.rst").write_text("Not this.")
    assert placed(RST, "a.rst") == [
        (8, "It holds 77 `log.Entry` objects, see the guide."),
        (12, "Returns the level."),
        (14, "Deprecated since version 3.2: It is slow."),
        (17, "The other gauge is faster."),
        (25, "Town: Elm; Dead: 6"),
    ]


ASCIIDOC = """\
= Gauge
Ann Reed
v1.0, 2021-03-04
:size: 77

// It is out by 9 mm.
////
Not this.
////
ifdef::draft[]
Nor this.
endif::[]
It holds *{size}* of `a*b*c`, for [.line-through]#900# 700 euros:
see https://example.org[the guide].footnote:[Or ask.]

* [ ] Add TLS.

----
x = 1
----

[cols="1,2,2",options="header"]
|===
|Town |Year |Dead
.2+|Elm |2020 |1
|2021
|6
|===
"""


def test_asciidoc_is_read_without_its_markup():
    assert placed(ASCIIDOC, "a.adoc") == [
        (13, "It holds 77 of `a*b*c`, for 700 euros: see the guide."),
        (13, "Or ask."),
        (16, "Planned, not yet done: Add TLS."),
        (18, "x = 1"),
        (23, "Town: Elm; Year: 2020; Dead: 1"),
        (23, "Town: Elm; Year: 2021; Dead: 6"),
    ]
    assert parse(ASCIIDOC.encode(), "a.adoc").date == "2021-03-04"


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("It moved to Malmö.\n\n> Is it in Lund?", {"cte": "base64"}),
        (
            "It moved to Malmö.\n\n> Is it in Lund?",
            {"cte": "quoted-printable", "charset": "latin-1"},
        ),
        ("<p>It moved to Malmö.</p><blockquote>Is it in Lund?</blockquote>", {"subtype": "html"}),
    ],
)
def test_mail_tells_its_own_words_from_those_it_quotes(body, options):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.org", "Räkning"
    message["Date"] = "Thu, 04 Mar 2021 23:30:00 -0800"
    message.set_content(body, **options)
    message.add_attachment(b"%PDF", "application", "pdf", filename="plan.pdf")
    document = parse(bytes(message).replace(b"base64\n", b"base64 \n"), "a.eml")
    assert [(p.heading, p.text) for p in document.passages] == [
        ("From ann@example.org", "It moved to Malmö."),
        ("Quoted from an earlier message", "Is it in Lund?"),
    ]
    assert (document.title, document.date) == ("Räkning", "2021-03-04")
    assert "plan.pdf" in document.warnings[0]


def test_subtitles_give_whole_sentences_at_the_time_they_begin():
    cues = ["<i>It was rebuilt in</i>", "2022\nby four people. It has", "[Music]", "300 users."]
    text = "".join(f"{n}\n01:00:0{n},000 --> 01:00:09,000\n{cue}\n\n" for n, cue in enumerate(cues))
    assert placed(text.replace("\n", "\r\n").encode("utf-16"), "a.srt") == [
        ("at 1:00:00", "It was rebuilt in 2022 by four people."),
        ("at 1:00:01", "It has 300 users."),
    ]


def test_captions_keep_their_speakers_and_say_a_rolling_line_once():
    text = (
        "WEBVTT\n\nNOTE Not this.\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v Ann>R&amp;D has"
        "\n\n00:02.000 --> 00:03.000\n<v Ann>R&amp;D has\n12<00:02.500><c> people</c>\n\n"
        "00:04.000 --> 00:05.000\n<v Bo>it has 13</v>\n"
    )
    assert [(p.heading, p.text) for p in parse(text.encode(), "a.vtt").passages] == [
        ("Ann", "R&D has 12 people"),
        ("Bo", "it has 13"),
    ]


def test_a_log_is_read_without_its_colours():
    assert placed("\x1b[32mINFO\x1b[0m Up.\n\n" * 5, "ci.log")[0] == (1, "INFO Up.")


async def test_what_is_left_out_or_guessed_is_told_on_every_run():
    Path("d/file-lock").mkdir(parents=True)
    Path("d/file-lock/a.md").write_text("Pages with `<!-- Generated by storm. -->` are made.")
    Path("d/long.json").write_text('{\n"a": 1,\n"b": "' + "word " * 500 + '"\n}')
    Path("d/stray.txt").write_bytes("The café in Zürich is open. ".encode() * 9 + b"\x80900.")
    for _ in range(2):
        source = Source(source_id="s", source_type="folder", title="d", uri="d")
        shelf, (long, stray) = await open_local(source, "d")
        assert shelf.documents()[0].url == "d/file-lock/a.md"
        assert long.startswith("d/long.json") and "line 3" in long
        assert stray.startswith("d/stray.txt") and "read as Windows-125" in stray


LOCK = '<encryption><CipherReference URI="b/c0.xhtml"/></encryption>'


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (epub("<p>x</p>", **{"META-INF/encryption.xml": LOCK}), "a.epub", "DRM"),
        (
            open_document("text", "", **{"META-INF/manifest.xml": "encryption-data"}),
            "a",
            "password",
        ),
        (b"torn", "a.xlsx", "damaged"),
        (b"{}", "a.ipynb", "damaged"),
        (b"Only words.", "a.srt", "no timed lines"),
        (b"Only words.", "a.eml", "no mail headers"),
        (rb"\begin{itemize}", "a.tex", "as LaTeX"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_says_why(data, name, cause):
    with pytest.raises(SourceError, match=cause):
        parse(data, name)


PACKAGES = [
    parts_of(it) for it in (workbook(), saved(deck()), saved(word("A.")), epub("<p>A.</p>"))
]


@settings(max_examples=25)
@given(st.data())
def test_a_package_with_a_broken_part_gives_passages_or_a_clear_error(data):
    parts = data.draw(st.sampled_from(PACKAGES))
    name = data.draw(st.sampled_from([name for name in parts if "Layout" not in name]))
    try:
        document = parse(archive({**parts, name: data.draw(st.sampled_from(["", "<a/>"]))}), "a")
    except SourceError as error:
        assert "damaged" in str(error)
    else:
        assert not any("\ufdd0" <= c <= "\ufdef" for p in document.passages for c in p.text)


@pytest.mark.parametrize("end", ["\r\n", "\r", " \n"])
def test_a_soft_break_in_mail_joins_its_word_however_lines_end(end):
    lines = ["From: a@example.org", "Content-Transfer-Encoding: quoted-printable"]
    message = end.join(lines) + 2 * end.strip(" ") + f"It cos={end}t 900 euros.{end}"
    assert [p.text for p in parse(message.encode(), "a.eml").passages] == ["It cost 900 euros."]


def test_a_fence_and_a_row_of_dashes_are_no_rows_of_a_table():
    document = parse(b"```csv\nTown,Homes\n-,-\nElm,900\n```\n", "a.csv")
    assert [(p.text, p.heading, p.line) for p in document.passages] == [
        ("Town: Elm; Homes: 900", "", 4)
    ]
