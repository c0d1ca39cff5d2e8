import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import docx
import pytest

from storm.errors import SourceError
from storm.sources.documents import parse


def pdf(*pages, trailer=""):
    """A PDF whose pages draw each (x, y, size, text) in the order given."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        stream = "\n".join(
            f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET" for x, y, size, text in page
        )
        objects.append(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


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


@pytest.mark.parametrize(
    ("member", "size", "cause"),
    [
        ("word/document.xml", 51 << 20, "expands"),
        ("word/document.xml", 9, "damaged"),
        ("xl/workbook.xml", 9, "not a Word file"),
    ],
)
def test_other_archives_are_refused(member, size, cause):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(member, bytes(size))
    with pytest.raises(SourceError, match=cause):
        parse(saved.getvalue(), "a.docx")
