import re
import zipfile
from pathlib import Path
from urllib.parse import unquote

import docx
import lxml.etree
import lxml.html
import pptx
import pypdfium2
import pytest

from storm.core import extras
from storm.core.errors import UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.tree import PROBLEM_HEADING, Bullets, Study, Table, sentences_of
from storm.render import pdf
from storm.render.blocks import INFERENCE, arrow_list
from storm.render.formats import preflight, write_formats
from storm.render.references import References
from storm.render.text import GENERATED, line, plain
from tests.render import samples
from tests.render.samples import brief, paragraph, says, section

FORMATS = ["html", "pptx", "pdf", "docx"]


def write(study, name, folder="run", progress=None):
    return write_formats(study, Path(folder), [name], Settings(), progress or Progress())[name]


def read(path):
    """The text that a reader sees, without white space, and the targets of the links."""
    if path.suffix == ".html":
        page = lxml.html.parse(path).getroot()
        for hidden in page.xpath("//*[@class='card'] | //nav | //script | //style"):
            hidden.drop_tree()
        text, links = page.text_content(), page.xpath("//a/@href")
    elif path.suffix == ".pdf":
        with pypdfium2.PdfDocument(path) as document:
            text = "".join(page.get_textpage().get_text_bounded() for page in document)
        found = re.findall(rb"/URI ?(?:\((.*?)\) ?>>|\((.*)\)$)", path.read_bytes(), re.M)
        links = [b"".join(link).decode() for link in found]
    else:
        with zipfile.ZipFile(path) as file:
            names = [n for n in file.namelist() if re.search("/slides/|word/.*document", n)]
            parts = [lxml.etree.fromstring(file.read(name)) for name in names]
        text = "".join(t for part in parts for t in part.xpath("//*[local-name()='t']/text()"))
        links = [t for part in parts for t in part.xpath("//*[@TargetMode='External']/@Target")]
    return squeezed(text), links


def squeezed(text):
    return re.sub(r"[\s\u2060]", "", text)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_has_the_problem_early_the_same_numbers_and_whole_urls(name):
    text, links = read(write(samples.report(), name))
    assert text.index(squeezed(PROBLEM_HEADING)) < text.index("Whywererising")
    assert "regionalhospital.[1][2,p.2]" in text
    assert "temporaryhousing.[2,p.4]" in text
    references = text[text.rindex("References") :]
    places = [references.index(squeezed(url)) for url, _, _ in samples.DOCUMENTS.values()]
    assert places == sorted(places)
    assert "https://harbour.example/barrier/overview" in links
    assert "../docs/operating%20manual.md" in links
    assert all(part in text for part in ("src-006", "Itislocked", "entailment", "upkeep"))


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_article_gives_the_same_bytes_without_a_date(name):
    first, second = (write(samples.rich(), name, folder) for folder in "ab")
    assert first.read_bytes() == second.read_bytes()
    if zipfile.is_zipfile(first):
        with zipfile.ZipFile(first) as file:
            assert {entry.date_time[0] for entry in file.infolist()} == {1980}
    elif name == "pdf":
        assert re.findall(rb"/CreationDate ?\(D:(\d{4})", first.read_bytes()) == [b"1970"]


@pytest.mark.parametrize("name", FORMATS)
def test_hostile_text_stays_text_and_a_script_is_never_a_link(name):
    text, links = read(write(samples.saying(samples.HOSTILE, "javascript:alert(1)"), name))
    assert text.count(squeezed(line(samples.HOSTILE))) >= 8
    assert "javascript:alert(1)" in text
    assert links
    assert all(link.startswith(("#", "https://harbour.example/")) for link in links)


@pytest.mark.parametrize("name", FORMATS)
def test_empty_parts_and_a_right_to_left_language_are_no_obstacle(name):
    hollow = section("", paragraph(), Bullets(sentences=()), Table(rows=()))
    problem = section(PROBLEM_HEADING, paragraph(says("None is stated.")), role="problem")
    article = brief(infobox=Table(rows=()), problem=problem, sections=(hollow,), language="he_IL")
    assert "stated" in read(write(Study(article=article), name))[0]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("study", [samples.rich(), samples.odd()], ids=["rich", "odd"])
def test_every_cell_item_and_arrow_is_shown_with_its_citation(name, study):
    text, references = read(write(study, name))[0], References(study.article)
    for block in study.article.blocks():
        if block.kind == "diagram":
            block = arrow_list(block)
        for sentence in sentences_of(block) if block.kind not in ("paragraph", "quotation") else ():
            marks = "".join(mark.label for mark in references.marks(sentence.citations))
            assert marks and squeezed(plain(sentence.text) + marks) in text
    if study.article.kind == "report":
        assert squeezed(f"{INFERENCE} Keep the rising gates.[2, p. 9]") in text
        assert re.search(r"porridge\.(\[3\]—InésMüller|”—InésMüller\[3\])", text)
        for words in ("The schemes compared", "Drawback", "November 1998", "python · Source:[4]"):
            assert squeezed(words) in text


def test_word_counts_each_list_from_one_and_nests_its_items():
    document = docx.Document(write(Study(article=brief(samples.STEPS, samples.STEPS)), "docx"))
    items = [it for it in document.paragraphs if it.style.name.startswith("List")]
    styles = ["Number", "Bullet 2", "Bullet 3", "Bullet 4", "Number"]
    assert [it.style.name.removeprefix("List ") for it in items] == styles * 2
    first, same, second, _ = document.element.xpath("//w:numId/@w:val")
    assert first == same != second


def test_markdown_is_always_written_and_its_links_work_from_its_folder():
    source = Path("docs/operating manual.md")
    paths = write_formats(samples.report(), Path("runs/a"), ["html"], Settings(), Progress())
    text = paths["md"].read_text()
    assert "## Source Inventory" in text
    [target] = set(re.findall(r"\]\((\.\..*?)\)", text))
    assert (paths["md"].parent / unquote(target)).resolve() == source.resolve()
    assert GENERATED.encode() in paths["html"].read_bytes()[:2000]


def test_a_missing_extra_is_named_before_any_work(monkeypatch):
    monkeypatch.setitem(extras.MODULES, "pdf", ("a_module_that_is_not_installed",))
    preflight(Settings(formats=("html", "docx")))
    with pytest.raises(UsageError, match=r'pip install "\.\[pdf\]"'):
        preflight(Settings(formats=("pdf",)))


def test_word_uses_real_styles_and_shows_the_quote_on_a_citation():
    document = docx.Document(write(samples.article(), "docx"))
    styles = {it.text: it.style.name for it in document.paragraphs}
    names = ("Wendmouth Barrier", PROBLEM_HEADING, "Closing the gates")
    assert [styles[name] for name in names] == ["Title", "Heading 1", "Heading 2"]
    [tip] = document.element.xpath("//w:hyperlink[contains(@w:tooltip, '3,200')]")
    assert document.part.rels[tip.rId].target_ref.endswith(".pdf#page=4")


def test_slides_carry_their_quotes_in_the_notes():
    problem = pptx.Presentation(write(samples.article(), "pptx")).slides[1]
    notes = problem.notes_slide.notes_text_frame.text
    assert "[2, p. 4] “The records are clear on this point. The flood of 1998" in notes
    assert "https://audit.example/reports/flood_2022.pdf" in notes


def test_the_pdf_has_contents_and_page_numbers():
    path = write(samples.article(), "pdf")
    with pypdfium2.PdfDocument(path) as document:
        assert next(document.get_toc()).get_title() == PROBLEM_HEADING
        pages = len(document)
    text = read(path)[0]
    assert re.search(r"CONTENTS.*References\.+\d", text)
    assert f"{pages}/{pages}" in text


def test_the_pdf_shows_other_scripts_or_names_the_missing_font():
    progress = Progress()
    study = Study(article=brief(paragraph(says("Φράγμα à Łódź."), says("潮汐屏障。"))))
    text = read(write(study, "pdf", progress=progress))[0]
    assert "ΦράγμαàŁódź." in text
    assert all("Noto Serif CJK" in warning for warning in progress.warnings)
    assert progress.warnings or "潮汐屏障。" in text


def test_each_missing_font_is_named_and_the_pdf_is_still_written(monkeypatch):
    compile_ = pdf.typst.compile
    monkeypatch.setattr(
        pdf.typst, "compile", lambda it, **o: compile_(it, **{**o, "ignore_system_fonts": True})
    )
    progress = Progress()
    path = write(Study(article=brief(paragraph(says("潮汐 ภาษา")))), "pdf", progress=progress)
    fonts = [re.search("Install (.*),", warning)[1] for warning in progress.warnings]
    assert fonts == ["Noto Sans Thai", "Noto Serif CJK"]
    assert "Thetownflooded" in read(path)[0]
