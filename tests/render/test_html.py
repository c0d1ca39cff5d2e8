"""The page in a real browser."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.render.formats import write_formats
from tests.render import samples

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
PHONE = {"width": 360, "height": 740}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # No name resolves, so that not even the browser's own services are contacted.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=offline)


@pytest.fixture
def visit(browser):
    """Opens a study's page. It must load nothing else and report no error."""
    pages, trouble = [], []

    def visit(study, **options):
        path = write_formats(study, Path.cwd(), ["html"], Settings(), Progress())["html"]
        page = browser.new_page(**options)
        pages.append(page)
        page.on("request", lambda it: it.url.startswith(path.as_uri()) or trouble.append(it.url))
        page.on("console", lambda it: it.type == "error" and trouble.append(it.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert not trouble


def test_pointer_and_keyboard_reach_the_quote_and_its_passage(visit):
    page = visit(samples.article())
    card = page.locator(".card:visible")
    page.locator(".problem .mark").nth(1).hover()
    expect(card).to_contain_text("3,200 households")
    expect(card).to_contain_text("Flood Defence Audit · page 4 · 2022-11-15")
    assert card.locator("a").get_attribute("href").endswith(".pdf#page=4")
    page.mouse.move(0, 0)
    expect(card).to_have_count(0)

    page.locator(".contents a:visible").last.focus()
    page.keyboard.press("Tab")
    expect(card).to_contain_text("movable flood defence")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.href") == (
        "https://harbour.example/barrier/overview"
        "#:~:text=The%20records%20are%20clear,across%20the%20Wend%20estuary."
    )
    page.keyboard.press("Escape")
    expect(card).to_have_count(0)
    page.keyboard.press("Tab")
    expect(card).to_contain_text("five steel gates")

    page.emulate_media(media="print")
    expect(page.locator("nav:visible, .card:visible")).to_have_count(0)


def test_on_a_phone_a_tap_shows_the_quote_and_nothing_is_too_wide(visit):
    text = f"{samples.HOSTILE} {'unbroken' * 12}"
    page = visit(samples.saying(text), viewport=PHONE, has_touch=True)
    page.locator(".infobox .mark").tap()
    card = page.locator(".card:visible")
    expect(card).to_contain_text("<script>alert(1)</script>")
    box = card.bounding_box()
    assert 0 <= box["x"] <= PHONE["width"] - box["width"]
    for view in ("Report", "How it was made"):
        page.locator(".views").get_by_text(view).tap()
        expect(card).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_lists_nest_and_a_cells_quote_is_not_cut_off_by_its_scrolling_table(visit):
    page = visit(samples.rich(), viewport=PHONE, has_touch=True)
    expect(page.locator("article ol > li > ul > li > ul > li > ul > li")).to_contain_text("Repeat")
    expect(page.locator(".language-python .keyword").first).to_have_text("for")
    page.locator(".grid tr").last.locator(".mark").first.tap()
    expect(page.locator(".card:visible")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_text("8 arrows").tap()
    page.locator(".diagram li .mark").first.tap()
    expect(page.locator(".card:visible")).to_contain_text("lines 10\u201319")


def test_quotes_and_both_views_work_without_javascript(visit):
    page = visit(samples.article(), java_script_enabled=False)
    page.locator(".mark").first.focus()
    expect(page.locator(".card:visible")).to_contain_text("movable flood defence")
    page.get_by_role("link", name="How it was made").click()
    page.get_by_role("link", name="What the checker refused").click()
    made = page.locator(".view:visible")
    for words in ("Estuary ecologist", "£260 million", "No quote holds the figure 2012"):
        expect(made).to_contain_text(words)
    counts = made.locator(".support tr", has_text="History").locator("td")
    expect(counts).to_have_text(["2", "2", "1", "", ""])


@pytest.mark.skipif(not AXE.exists(), reason="run: npm install --prefix .venv axe-core")
def test_axe_finds_nothing_in_either_view_light_or_dark(visit):
    report = samples.report()
    sections = [
        it for study in (report, samples.rich(), samples.odd()) for it in study.article.sections
    ]
    article = report.article.model_copy(update={"infobox": samples.FACTS, "sections": sections})
    page = visit(report.model_copy(update={"article": article}))
    page.evaluate(AXE.read_text())
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    for view in ("_article", "_made"):
        page.evaluate("view => location.hash = view", view)
        page.locator(".view:visible :is(.mark, .scroll)").first.focus()
        for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate("async it => (await axe.run(it)).violations", rules)
            assert [(it["id"], it["nodes"][0]["html"]) for it in found] == []
