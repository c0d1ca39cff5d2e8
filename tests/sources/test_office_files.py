import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st

from storm.core.errors import SourceError
from storm.sources.documents import parse
from tests.mocks.pdf import pdf

W = nsdecls("w")


def test_a_pdf_fact_has_its_page_and_heading_and_no_running_header():
    facts = ["Rain fell.", "Wind rose.", "Roofs failed.", "Six people died."]
    data = pdf(
        *(
            [
                (72, 760, 9, "Annual Report"),
                (72, 700, 16, f"Day of {fact[:4]}"),
                (72, 670, 10, fact),
                (300, 30, 9, n),
            ]
            for n, fact in enumerate(facts, 1)
        )
    )
    with ThreadPoolExecutor(4) as pool:
        (document,) = set(pool.map(parse, [data] * 8, ["https://example.org/download?id=7"] * 8))
    assert [(p.page, p.text) for p in document.passages] == list(enumerate(facts, 1))
    assert document.passages[1].heading == "Day of Wind"


@pytest.mark.parametrize("across", [False, True])
def test_two_columns_are_read_one_after_the_other(across):
    left = [
        "The storm came from the south and",
        "struck the west wall of the ware-",
        "house soon after the sirens began to",
        "sound in the town on that evening.",
    ]
    right = [
        "Inspectors came on the next day and",
        "found that the roof had been lifted",
        "before any of the tall walls fell in",
        "on the people who had stayed there.",
    ]
    lines = [
        (x, 700 - 12 * row, 10, text)
        for x, column in ((72, left), (320, right))
        for row, text in enumerate(column)
    ]
    data = pdf(sorted(lines, key=lambda line: -line[1]) if across else lines)
    assert [p.text for p in parse(data, "A.PDF").passages] == [
        " ".join(left).replace("- ", ""),
        " ".join(right),
    ]


def test_a_gap_in_a_pdf_table_shifts_no_figure_to_another_column():
    rows = [("Town", "Hurt", "Dead"), ("Elm", "14", "6"), ("Oak", "", "2")]
    cells = [
        (72 + 90 * x, 700 - 14 * y, 10, c) for y, row in enumerate(rows) for x, c in enumerate(row)
    ]
    assert [p.text for p in parse(pdf(cells), "a.pdf").passages] == [
        "Town: Elm; Hurt: 14; Dead: 6",
        "Town: Oak; Dead: 2",
    ]


def texts(data, name="a.pdf"):
    return [passage.text for passage in parse(data, name).passages]


@pytest.mark.parametrize("sideways", [False, True])
def test_tight_columns_keep_their_names_under_names_that_span_them(sideways):
    cells = [(72, 700, "Town"), (135, 700, "Before"), (198, 700, "After")]
    for y, row in (
        (688, ",Hurt,Dead,Hurt,Dead"),
        (672, "Elm,14.0,16.0,12.5,11.5"),
        (660, "Oak,10.5,,17.0,13.0"),
    ):
        cells += [(x, y, c) for x, c in zip((72, 124, 153, 186, 215), row.split(","), strict=True)]
    assert texts(pdf([(x, y, 10, text) for x, y, text in cells], sideways=sideways)) == [
        "Town: Elm; Before Hurt: 14.0; Before Dead: 16.0; After Hurt: 12.5; After Dead: 11.5",
        "Town: Oak; Before Hurt: 10.5; After Hurt: 17.0; After Dead: 13.0",
    ]


def test_a_wrapped_cell_stays_in_its_row():
    cells = [(72, 700, "Name"), (200, 700, "Meaning"), (72, 680, "USER")]
    cells += [(200, 680, "The person who"), (200, 669, "signed in."), (72, 650, "HOST")]
    assert texts(
        pdf([(x, y, 10, text) for x, y, text in [*cells, (200, 650, "The machine.")]])
    ) == [
        "Name: USER; Meaning: The person who signed in.",
        "Name: HOST; Meaning: The machine.",
    ]


def test_a_list_of_options_has_no_column_names_and_swallows_no_prose():
    prose = "Both may be given at once here."
    cells = [(72, 700, "--check"), (300, 700, "checks the syntax"), (72, 688, "--help")]
    cells += [(300, 688, "shows this list"), (72, 668, prose), (72, 648, "Total"), (300, 648, "12")]
    assert texts(pdf([(x, y, 10, text) for x, y, text in cells])) == [
        "--check: checks the syntax",
        "--help: shows this list",
        prose,
        "Total: 12",
    ]


def test_a_sentence_is_whole_despite_a_footnote_a_stamp_and_a_new_page():
    first = [
        (72, 700, 10, "The storm came from the south and struck the"),
        (72, 688, 10, "west wall of the large warehouse in the town of"),
        (72, 100, 8, "The wall was built in 2018."),
        (30, 300, 20, "Preprint 2020", "turned"),
    ]
    second = [(72, 700, 10, "Edwardsville soon after the sirens. Six people died there.")]
    passages = parse(pdf(first, second), "a.pdf").passages
    assert passages[0].text.endswith("in the town of Edwardsville soon after the sirens.")
    assert [(p.page, p.heading, p.text) for p in passages[1:]] == [
        (1, "", "The wall was built in 2018."),
        (2, "", "Six people died there."),
    ]


def test_an_accent_drawn_apart_joins_its_letter():
    page = [(72, 700, 10, "Herve wrote the report."), (92.5, 700, 10, r"\302")]
    assert texts(pdf(page)) == ["Hervé wrote the report."]


def test_a_figure_in_huge_type_stays_with_its_words():
    page = [(72, 700, 40, "70%"), (72, 670, 10, "of the power came from two gas fields in 2022")]
    assert texts(pdf(page)) == ["70% of the power came from two gas fields in 2022"]


PLACES = st.tuples(
    st.sampled_from([72, 90, 130, 200, 320]),
    st.sampled_from([700, 695, 688, 676, 660, 100]),
    st.sampled_from([1, 6, 10, 10, 10, 40]),
    st.sampled_from(
        ["12", "3The", "-", "a.", "Name:", "it went on and on for", "\\302", "\\001", "End."]
    ),
)


@given(st.lists(st.lists(PLACES, max_size=14), min_size=1, max_size=3))
def test_any_arrangement_of_words_gives_passages_or_a_clear_error(pages):
    try:
        passages = parse(pdf(*pages), "a.pdf").passages
    except SourceError as error:
        assert "no text" in str(error)
    else:
        assert all(1 <= passage.page <= len(pages) for passage in passages)


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


@pytest.mark.parametrize(
    ("data", "cause"),
    [(pdf([]), "scan"), (pdf([], trailer=LOCK), "password"), (b"%PDF-1.4 torn", "damaged")],
    ids=["scanned", "locked", "torn"],
)
def test_an_unreadable_pdf_says_why(data, cause):
    with pytest.raises(SourceError, match=cause):
        parse(data, "a.pdf")


def test_word_tables_keep_column_names_and_hidden_text_is_left_out():
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("Losses", 1)
    document.add_paragraph("Two towns were hit.").add_run(" Unseen.").font.hidden = True
    table = document.add_table(3, 2)
    for at, text in enumerate(["State", "Town", "Illinois", "Elm", "", "Oak"]):
        table.cell(*divmod(at, 2)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    document.save(saved)
    assert [(p.heading, p.text) for p in parse(saved.getvalue(), "misnamed.txt").passages] == [
        ("Losses", "Two towns were hit."),
        ("Losses", "State: Illinois; Town: Elm"),
        ("Losses", "State: Illinois; Town: Oak"),
    ]


def word_file(*paragraphs, rows=(), footnote=None):
    document, saved = docx.Document(), io.BytesIO()
    for text in paragraphs:
        last = document.add_paragraph(text)
    if rows:
        table = document.add_table(len(rows), len(rows[0]))
        for cells, row in zip(rows, table.rows, strict=True):
            for text, cell in zip(cells, row.cells, strict=True):
                cell.text = text
    if footnote:
        last.add_run().element.append(parse_xml(f'<w:footnoteReference {W} w:id="2"/>'))
        note = f'<w:footnote w:id="2"><w:p><w:r><w:t>{footnote}</w:t></w:r></w:p></w:footnote>'
        xml = f"<w:footnotes {W}>{note}</w:footnotes>".encode()
        part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, xml)
        document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    document.save(saved)
    return saved.getvalue()


def test_word_gives_whole_sentences_typed_lists_and_footnotes():
    broken = ("The trustee must review each new case before the meeting of", "", "creditors:")
    data = word_file(*broken, "a.\tcheck the schedules", footnote="See rule 2003.")
    assert [(p.kind, p.text) for p in parse(data, "a.docx").passages] == [
        ("prose", "The trustee must review each new case before the meeting of creditors:"),
        ("item", "check the schedules"),
        ("prose", "See rule 2003."),
    ]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("Opened", "1932"), ("Lanes", "8")], ["Opened: 1932", "Lanes: 8"]),
        (
            [("Town", "Dead", "Dead"), ("", "2020", "2021"), ("Elm", "1", "6")],
            ["Town: Elm; Dead 2020: 1; Dead 2021: 6"],
        ),
    ],
    ids=["no names", "two rows of names"],
)
def test_a_word_table_need_not_have_one_row_of_names(rows, expected):
    assert texts(word_file(rows=rows), "a.docx") == expected


@pytest.mark.parametrize(
    ("member", "size", "cause"),
    [
        ("word/document.xml", 9, "damaged"),
        ("holiday/notes.txt", 9, "not a document"),
    ],
)
def test_other_archives_are_refused(member, size, cause):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(member, bytes(size))
    with pytest.raises(SourceError, match=cause):
        parse(saved.getvalue(), "a.docx")
