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
from storm.core.tree import PROBLEM_HEADING, Sentence, Study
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
        *("History", "Design and operation", "Effects on the estuary", "Cost"),
        *("Key Findings", "Open Questions", "Further Research", "References"),
    ]
    assert all(shape.is_placeholder and shape.text for slide in slides for shape in slide.shapes)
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


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_no_text_leaves_its_placeholder_in_libreoffice(tmp_path):
    slides = deck(crowded()[0]).slides
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "article.pptx"]
    subprocess.run(command, check=True, capture_output=True, timeout=200)
    with pypdfium2.PdfDocument("article.pdf") as document:
        for slide, page in zip(slides, document, strict=True):
            text, height = page.get_textpage(), page.get_height()
            for shape in list(slide.placeholders)[:2]:
                left, top = shape.left.pt, height - shape.top.pt
                box = (left, top - shape.height.pt, left + shape.width.pt, top)
                inside = "".join(text.get_text_bounded(*box).split())
                assert sorted(inside.replace("•", "")) == sorted("".join(shape.text.split()))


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
