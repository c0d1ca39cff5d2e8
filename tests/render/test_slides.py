import shutil
import subprocess
import zipfile
from pathlib import Path

import pptx
import pypdfium2
import pytest

from storm.core.errors import UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.tree import PROBLEM_HEADING, Bullets, Code, Sentence, Study
from storm.render.blocks import INFERENCE
from storm.render.formats import preflight, write_formats
from tests.render import samples
from tests.render.samples import brief, paragraph, quote, says, section


def deck(study, theme=None):
    settings = Settings(slides_theme=theme)
    return pptx.Presentation(write_formats(study, Path(), ["pptx"], settings, Progress())["pptx"])


def crowded():
    urls = [f"https://site{n}.example/{'long-path/' * n}" for n in range(14)]
    cited = [Sentence(text="WIDE MAMMOTH WORDS " * 6, citations=(quote("Q", u),)) for u in urls]
    sections = (
        section("An endless heading " * 30, paragraph(says("endless " * 600 + "END.", "board"))),
        section("Many", paragraph(*cited)),
        section("Chinese", paragraph(*[says("潮汐屏障保护城镇" * 12, "board")] * 6)),
    )
    return Study(article=brief(title="A long title " * 40, sections=sections)), urls


def test_the_deck_tells_the_story_in_order_and_only_in_placeholders():
    slides = list(deck(samples.article()).slides)
    assert [slide.shapes.title.text for slide in slides] == [
        *("Wendmouth Barrier", PROBLEM_HEADING, "Overview", "Key Facts"),
        *("History", "Design and operation", "Closing the gates", "Effects on the estuary", "Cost"),
        *("Key Findings", "Open Questions", "Further Research", "References"),
    ]
    shapes = [shape for slide in slides for shape in slide.shapes]
    assert all(it.is_placeholder and (getattr(it, "has_table", 0) or it.text) for it in shapes)
    assert samples.GAP in slides[-3].placeholders[1].text
    assert "second source for “Effects on the estuary”" in slides[-2].placeholders[1].text


def test_what_does_not_fit_moves_to_the_notes_or_the_next_slide():
    study, urls = crowded()
    slides = list(deck(study).slides)
    assert slides[2].placeholders[1].text.endswith("…[1]")
    assert "END." in slides[2].notes_slide.notes_text_frame.text
    listed = [it.placeholders[1].text for it in slides if "References" in it.shapes.title.text]
    assert len(listed) > 1
    assert set(urls) <= set(" ".join(listed).split())


def tables(slides):
    frames = (it for slide in slides for it in slide.shapes if getattr(it, "has_table", False))
    return [[[cell.text for cell in row.cells] for row in it.table.rows] for it in frames]


def long_table():
    rows = [(f"Y{n}", "WIDE MAMMOTH WORDS " * (1 + n % 5)) for n in range(14)]
    return samples.grid(("Year", "Note"), *rows, ("Last", "endless " * 600 + "END."))


def test_a_long_table_goes_on_under_its_header_and_loses_no_row():
    slides = list(deck(Study(article=brief(sections=(section("Log", long_table()),)))).slides)
    found = tables(slides)
    assert len(found) > 2 and all(table[0] == ["Year", "Note"] for table in found)
    firsts = [row[0] for table in found for row in table[1:]]
    assert firsts == [*(f"Y{n}[1]" for n in range(14)), "Last[1]"]
    assert found[-1][-1][1].endswith("…[1]")
    assert "END." in slides[1 + len(found)].notes_slide.notes_text_frame.text


def test_steps_are_all_shown_and_numbered_on_and_advice_is_never_left_out():
    steps = Bullets(
        sentences=tuple(says(f"Step {n}.", "board") for n in range(1, 13)), ordered=True
    )
    prose = paragraph(*[says(f"Fact {n}.", "board") for n in range(9)], samples.ADVICE)
    slides = list(deck(Study(article=brief(sections=(section("Plan", prose, steps),)))).slides)
    assert slides[2].placeholders[1].text.endswith(f"{INFERENCE} Keep the rising gates.[2, p. 9]")
    shown = [slide.placeholders[1].text.splitlines() for slide in slides[3:5]]
    assert [*shown[0], *shown[1]] == [f"Step {n}.[1]" for n in range(1, 13)]
    assert set(slides[4].element.xpath("//a:buAutoNum/@startAt")) == {str(len(shown[0]) + 1)}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_no_text_leaves_its_placeholder_in_libreoffice(tmp_path):
    article = crowded()[0].article
    lead = (long_table(), Code(code="wide = MAMMOTH(words)\n" * 80))
    slides = deck(Study(article=article.model_copy(update={"lead": lead}))).slides
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "article.pptx"]
    subprocess.run(command, check=True, capture_output=True, timeout=200)
    with pypdfium2.PdfDocument("article.pdf") as document:
        for slide, page in zip(slides, document, strict=True):
            text, height = page.get_textpage(), page.get_height()
            for shape in list(slide.shapes)[:2]:
                left, top = shape.left.pt, height - shape.top.pt
                box = (left, top - shape.height.pt, left + shape.width.pt, top)
                inside = "".join(text.get_text_bounded(*box).split())
                written = "".join(shape.element.xpath(".//a:t/text()"))
                assert sorted(inside.replace("•", "")) == sorted("".join(written.split()))


@pytest.mark.parametrize("kind", ["presentation", "template"])
def test_a_users_theme_gives_size_and_layouts_but_none_of_its_slides(kind):
    theme = pptx.Presentation()
    theme.slides.add_slide(theme.slide_layouts[0]).shapes.title.text = "Last year's secret"
    theme.slide_layouts[1].name = "Titel und Inhalt"
    theme.save("saved.pptx")
    with zipfile.ZipFile("saved.pptx") as saved, zipfile.ZipFile("House.POTX", "w") as file:
        for name in saved.namelist():
            data = saved.read(name).replace(b"presentation.main", f"{kind}.main".encode())
            file.writestr(name, data)
    result = deck(Study(article=brief()), "House.POTX")
    assert result.slide_width == theme.slide_width
    layouts = [slide.slide_layout.name for slide in result.slides]
    assert layouts[:2] == ["Title Slide", "Titel und Inhalt"]
    with zipfile.ZipFile("article.pptx") as file:
        assert not any(b"secret" in file.read(name) for name in file.namelist())


@pytest.mark.parametrize(
    ("theme", "message"),
    [("missing.pptx", "Can't read"), ("text.pptx", "not a PowerPoint"), ("bare.pptx", "no layout")],
)
def test_an_unusable_theme_is_refused_before_any_research(theme, message):
    Path("text.pptx").write_text("not a deck")
    bare = pptx.Presentation()
    for layout in list(bare.slide_layouts)[1:]:
        bare.slide_layouts.remove(layout)
    bare.save("bare.pptx")
    with pytest.raises(UsageError, match=message):
        preflight(Settings(formats=("pptx",), slides_theme=theme))


def test_a_theme_with_damaged_parts_is_refused():
    pptx.Presentation().save("whole.pptx")
    data = bytearray(Path("whole.pptx").read_bytes())
    data[49:60] = b"\xff" * 11  # where the first part's compressed bytes begin
    Path("torn.pptx").write_bytes(data)
    with pytest.raises(UsageError, match="not a PowerPoint"):
        preflight(Settings(formats=("pptx",), slides_theme="torn.pptx"))


@pytest.mark.parametrize(("words", "sample"), [("Call it so:", 0), ("This closes it.", 1)])
def test_a_sentence_that_announces_code_stands_on_its_slide(words, sample):
    said = paragraph(says("It is short.", "board"), says(words, "audit:9"))
    use = section("Use", said, Code(code="close()", citations=said.sentences[sample].citations))
    slides = deck(Study(article=brief(sections=(use,)))).slides
    prose, code = (it.placeholders[1].text for it in slides if it.shapes.title.text == "Use")
    assert words not in prose and code.startswith(words) and "close()" in code


def test_a_long_name_widens_its_column_and_a_long_line_of_code_is_set_smaller():
    name, line = "gates.close(reason=surge,warning_minutes=30)", "close()  # " + "x" * 75
    table = samples.grid(("Old", "Now", "Instead"), ("shut", "It warns. " * 8, f"`{name}`"))
    slides = deck(Study(article=brief(sections=(section("Use", table, Code(code=line)),)))).slides
    [drawn] = [it.table for it in slides[2].shapes if getattr(it, "has_table", False)]
    size = drawn.cell(1, 2).text_frame.paragraphs[0].runs[0].font.size
    assert size.pt >= 14 and drawn.columns[2].width > 0.6 * size * len(name)
    body = slides[3].placeholders[1]
    assert body.width > 0.6 * body.text_frame.paragraphs[0].runs[0].font.size * len(line)


def test_a_slide_of_advice_alone_says_so_once():
    steps = Bullets(sentences=(samples.ADVICE, samples.ADVICE), ordered=True)
    slide = deck(Study(article=brief(sections=(section("Steps", steps),)))).slides[2]
    assert slide.shapes.title.text == f"Steps: {INFERENCE[:-1]}"
    assert slide.placeholders[1].text.splitlines() == ["Keep the rising gates.[2, p. 9]"] * 2


def test_a_table_that_opens_its_section_comes_before_the_remarks_on_it():
    table = samples.grid(("Old", "Instead"), ("shut", "close"))
    opening, after = (paragraph(says(text, "board")) for text in ("These go:", "The rest stays."))
    slides = deck(Study(article=brief(sections=(section("Use", opening, table, after),)))).slides
    assert tables([slides[2]]) and "The rest stays." in slides[3].placeholders[1].text
