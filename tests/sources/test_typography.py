"""Raised figures, symbol fonts, struck text and holes mean the same in every format."""

from datetime import datetime

import pytest
import typst

from storm.sources.documents import parse
from tests.mocks.office import archive, epub, open_document, parts_of, run, saved, word
from tests.mocks.pdf import pdf

UP, DOWN = (f'<w:vertAlign w:val="{it}script"/>' for it in ("super", "sub"))


def texts(data, name="a"):
    return [passage.text for passage in parse(data, name).passages]


def in_pdf(before, mark, after):
    return typst.compile(f"{before}#super[{mark}]#[{after}]".encode(), ignore_system_fonts=True)


def in_rtf(before, mark, after):
    return rf"{{\rtf1\ansi {before}{{\super {mark}}}{after}\par}}".encode()


def in_odt(before, mark, after):
    style = '<style:style style:name="T" style:family="text"><style:text-properties '
    body = f'<text:p>{before}<text:span text:style-name="T">{mark}</text:span>{after}</text:p>'
    return open_document("text", body, style + 'style:text-position="super 58%"/></style:style>')


RAISED = {
    "a.docx": lambda before, mark, after: saved(word(before, *(run(c, UP) for c in mark), after)),
    "a.pdf": in_pdf,
    "a.rtf": in_rtf,
    "a.odt": in_odt,
    "a.epub": lambda before, mark, after: epub(f"<p>{before}<sup>{mark}</sup>{after}</p>"),
    "a.rst": lambda before, mark, after: rf"{before}\ :sup:`{mark}`\ {after}".encode(),
    "a.adoc": lambda before, mark, after: f"{before}^{mark}^{after}".encode(),
    "a.tex": lambda before, mark, after: rf"{before}\textsuperscript{{{mark}}}{after}".encode(),
}


@pytest.mark.parametrize("name", RAISED)
@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (("It stores 2", "16", " readings."), "It stores 2^16 readings."),
        (("It holds 10", "-5", " grams."), "It holds 10^-5 grams."),
        (("It covers 40 km", "2", " of land."), "It covers 40 km^2 of land."),
        (("It opened in 1962", "3,4", " and stands."), "It opened in 1962 and stands."),
        (("The dam", "3", " is old."), "The dam is old."),
        (("It was the 4", "th", " of them."), "It was the 4th of them."),
    ],
)
def test_a_power_is_kept_and_a_note_mark_goes(name, pieces, expected):
    assert [text.replace("−", "-") for text in texts(RAISED[name](*pieces), name)] == [expected]


def sign(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def math(xml):
    return f"<m:oMath>{xml}</m:oMath>"


def term(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


READING = f"<w:rt>{run('あおば')}</w:rt><w:rubyBase>{run('青葉')}</w:rubyBase>"
RUBY = f"<w:r><w:ruby>{READING}</w:ruby></w:r>"
POWER = f"<m:sSup><m:e>{term(10)}</m:e><m:sup>{term(-5)}</m:sup></m:sSup>"
RATIO = f"<m:f><m:num>{term('a')}</m:num><m:den>{term('b')}</m:den></m:f>"
BOX = f"<w:r><w:pict><w:txbxContent><w:p>{run('In a box.')}</w:p></w:txbxContent></w:pict></w:r>"
EDIT = '<w:del w:id="1"><w:r><w:delText>9</w:delText></w:r></w:del><w:ins w:id="2">{}</w:ins>'


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (("5 ", sign("Symbol", "F06D"), "g, ", sign("Symbol", "F0B1"), "2"), ["5 µg, ±2"]),
        (("5 k", run("W", '<w:rFonts w:ascii="Symbol"/>')), ["5 kΩ"]),
        (("pH ", run("\uf0b3", '<w:rFonts w:ascii="Symbol"/>'), " 7"), ["pH ≥ 7"]),
        ((sign("Wingdings", "F0A8"), " Add TLS."), ["Planned, not yet done: Add TLS."]),
        (("CO", run("2", DOWN), " and 101", run("2", DOWN)), ["CO2 and 101_2"]),
        (("2", run("8", '<w:position w:val="8"/>'), " bytes"), ["2^8 bytes"]),
        (
            ("It is ", run("900 ", "<w:dstrike/>"), run("700", '<w:strike w:val="0"/>')),
            ["It is 700"],
        ),
        (("It is ", EDIT.format(run("7"))), ["It is 7"]),
        (("It loses ", math(term(12)), " percent"), ["It loses 12 percent"]),
        (("It is ", math(POWER), " or ", math(RATIO)), [r"It is 10^-5 or `\frac{a}{b}`"]),
        ((RUBY, "ダムは完成した。"), ["青葉ダムは完成した。"]),
        (("水库为GDP贡献12亿元",), ["水库为GDP贡献12亿元"]),
        (("Outside.", BOX), ["Outside.", "In a box."]),
    ],
)
def test_word_is_read_as_it_is_shown(pieces, expected):
    assert texts(saved(word(*pieces))) == expected


def test_word_styles_count_and_comments_do_not():
    mark = '<w:r><w:endnoteReference w:id="2"/></w:r>'
    styled = (
        run(text, f'<w:rStyle w:val="{style}"/>') for text, style in [("3", "Up"), ("x", "Off")]
    )
    document = word("It holds 10", *styled, " litres.", mark, note=run("By the 2019 survey."))
    document.styles.add_style("Up", 2).font.superscript = True
    document.styles.add_style("Off", 2).font.hidden = True
    document.add_comment(document.paragraphs[0].runs[0], "Is it not 900?")
    assert texts(saved(document)) == ["It holds 10^3 litres.", "By the 2019 survey."]


def test_a_strict_word_file_reads_like_any_other():
    parts = parts_of(saved(word("It stores 2", run("16", UP), " readings.")))
    for usual, strict in [
        ("wordprocessingml/2006", "wordprocessingml"),
        ("officeDocument/2006", "officeDocument"),
    ]:
        old, new = f"schemas.openxmlformats.org/{usual}", f"purl.oclc.org/ooxml/{strict}"
        parts = {name: data.replace(old.encode(), new.encode()) for name, data in parts.items()}
    assert texts(archive(parts)) == ["It stores 2^16 readings."]


@pytest.mark.parametrize(
    ("name", "template", "hole"),
    [
        ("a.docx", None, "<w:r><w:object/></w:r>"),
        ("a.docx", None, sign("Symbol", "F0F0")),
        ("a.rtf", r"{{\rtf1 {}\par}}", r"{\object\objemb{\*\objdata 00}}"),
        ("a.rtf", r"{{\rtf1 {}\par}}", r"{\field{\*\fldinst { EQ \\f(1,2)}}{\fldrslt}}"),
        ("a.epub", "<p>{}</p>", '<img src="12.png"/>'),
        ("a.odt", "<text:p>{}</text:p>", '<draw:frame text:anchor-type="as-char"/>'),
        (
            "a.odt",
            "<text:p>{}</text:p>",
            '<draw:frame text:anchor-type="as-char"><draw:object xlink:href="x"/></draw:frame>',
        ),
        ("a.tex", "{}", r"\loss{}"),
        ("a.rst", "{}", "|loss|"),
        ("a.adoc", "{}", "{loss}"),
    ],
)
def test_a_sentence_with_a_hole_is_left_out_with_a_warning(name, template, hole):
    pieces = ("It is old. It loses ", hole, " percent. It stands.")
    pack = {"a.epub": epub, "a.odt": lambda body: open_document("text", body)}.get(name, str.encode)
    document = parse(
        pack(template.format("".join(pieces))) if template else saved(word(*pieces)), name
    )
    assert [passage.text for passage in document.passages] == ["It is old.", "It stands."]
    (warning,) = document.warnings
    assert warning.startswith(f"{name}: ") and "It loses … percent" in warning


def test_a_picture_between_sentences_is_no_hole():
    document = parse(saved(word("It is old. ", "<w:r><w:object/></w:r>", " It stands.")), "a.docx")
    assert ([p.text for p in document.passages], document.warnings) == (
        ["It is old. It stands."],
        (),
    )


@pytest.mark.parametrize(
    ("created", "modified", "date"),
    [
        ("2021-03-01", "2021-03-04", "2021-03-04"),
        ("2015-03-01", "2021-03-04", None),
        ("2013-12-23", "2013-12-23", None),
    ],
    ids=["written then", "made from an old file", "a library's blank"],
)
def test_a_file_is_dated_only_where_its_properties_agree(created, modified, date):
    document = word("It stands.")
    document.core_properties.created = datetime.fromisoformat(created)
    document.core_properties.modified = datetime.fromisoformat(modified)
    assert parse(saved(document), "a.docx").date == date


def test_rich_text_keeps_its_code_page_and_loses_what_is_unseen():
    data = (
        rb"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0\fswiss Arial;}{\f1\froman\fcharset2"
        rb"{\*\panose 05}Symbol;}}\f0 \'cc\'ee\'f1\'f2 has 5 {\f1 m}g {\v unseen }{\deleted 9}"
        rb'\strike 8\strike0 {\field{\*\fldinst SYMBOL 177 \\f "Symbol"}{\fldrslt}}2 \u8364?.\par}'
    )
    assert texts(data, "a.doc") == ["Мост has 5 µg ±2 €."]
    assert texts(r"{\rtf1\ansi Zürich\par}".encode()) == ["Zürich"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("It holds H#sub[2]O and CO#sub[2] today.", "It holds H2O and CO2 today."),
        ("It costs #strike[900] 700 #underline[euros] a day.", "It costs 700 euros a day."),
        (
            "#set super(typographic: false)\nIn 1962#super[3, 4] it held 2#super[n].",
            "In 1962 it held 2^n.",
        ),
        ("The office is difficult to find.", "The office is difficult to find."),
    ],
)
def test_a_pdf_is_read_as_it_is_shown(source, expected):
    assert texts(typst.compile(source.encode(), ignore_system_fonts=True)) == [expected]


def right_to_left(*lines, ligature=None):
    """A PDF that draws each line's glyphs from left to right, against the right margin."""
    glyphs = sorted({*"".join(lines)} - {" "})
    codes = {glyph: chr(65 + at) for at, glyph in enumerate(glyphs)} | {" ": " "}
    meant = {codes[glyph]: (ligature or {}).get(glyph, glyph) for glyph in glyphs}
    drawn = ["".join(f"\\{ord(codes[glyph]):03o}" for glyph in line) for line in lines]
    page = [(500 - 6 * len(line), 700 - 12 * at, 10, drawn[at]) for at, line in enumerate(lines)]
    return pdf(page, meant=meant)


def test_right_to_left_lines_keep_their_order_figures_and_brackets():
    lines = ("תנשב (World Bank) חתפנ רכסה", ".םירטמ 41.5 והבוגו 1962")
    assert texts(right_to_left(*lines)) == ["הסכר נפתח (World Bank) בשנת 1962 וגובהו 41.5 מטרים."]


def test_an_arabic_ligature_keeps_its_letters_in_order():
    data = right_to_left(".فيصلا ل@خ %12 ندم ث@ثل", ligature={"@": "لا"})
    assert texts(data) == ["لثلاث مدن 12% خلال الصيف."]


def test_a_partly_scanned_pdf_names_the_pages_and_the_remedy():
    text, stamp = (72, 700, 10, "The board signed it in 2021."), (72, 20, 8, "Scanned by Acme")
    document = parse(pdf([text], [], [stamp], [], [], scanned={2, 3, 5}), "a.pdf")
    (warning,) = document.warnings
    assert document.passages[0].text == text[-1]
    assert "a.pdf" in warning and "3 of its 5 pages (2-3, 5)" in warning and "ocrmypdf" in warning


def test_a_fraction_is_no_power_and_a_stacked_one_is_a_hole():
    half = run("1", UP), "/", run("2", DOWN)
    assert texts(saved(word("It is 3", *half, " feet."))) == ["It is 3 1/2 feet."]
    assert texts(saved(word("It is old. It lost ", *half[::2], " of it."))) == ["It is old."]


def with_boxes_for_bullets():
    item = '<w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="90"/></w:numPr></w:pPr>'
    parts = parts_of(saved(word(item, "It encrypts.")))
    boxes = (
        '<w:abstractNum w:abstractNumId="90"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/>'
        '<w:lvlText w:val="☐"/></w:lvl></w:abstractNum>'
        '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num></w:numbering>'
    )
    numbering = parts["word/numbering.xml"].replace(b"</w:numbering>", boxes.encode())
    return archive(parts | {"word/numbering.xml": numbering})


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.docx", with_boxes_for_bullets),
        ("a.epub", lambda: epub('<ul><li><input type="checkbox"/>It encrypts.</li></ul>')),
        ("a.tex", lambda: rb"\begin{itemize}\item[$\square$] It encrypts.\end{itemize}"),
    ],
)
def test_an_empty_box_for_a_bullet_marks_a_plan(name, make):
    assert texts(make(), name) == ["Planned, not yet done: It encrypts."]
