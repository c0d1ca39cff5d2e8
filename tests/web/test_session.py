"""A whole session in a real browser, from upload to deletion."""

import re
import shutil
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.mocks import zephyr
from tests.mocks.editor import Editor
from tests.mocks.serving import serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH"),
    pytest.mark.skipif(not AXE.exists(), reason="run: npm install --prefix .venv axe-core"),
]


@pytest.fixture
def page():
    """It must load nothing from elsewhere, and its scripts must not fail."""
    trouble = []
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=offline).new_page()
        page.on("request", lambda it: "//127.0.0.1:" in it.url or trouble.append(it.url))
        page.on("pageerror", lambda error: trouble.append(error))
        expect.set_options(timeout=60_000)
        yield page
        expect.set_options(timeout=5000)
    assert not trouble


def check_with_axe(page):
    """Dark at a phone's width, then light."""
    page.evaluate(AXE.read_text())
    for scheme, width, rules in (
        ("dark", 360, {"runOnly": ["color-contrast"]}),
        ("light", 1280, {}),
    ):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        found = page.evaluate("async it => (await axe.run(it)).violations", rules)
        assert [(it["id"], it["nodes"][0]["html"]) for it in found] == []


def test_a_session_from_upload_to_revised_download(page, model):
    model.reply = Editor(model.scribe)
    model.reply.leave_out("backups")
    held, release = threading.Event(), threading.Event()

    def questions(request):
        if "Asked before" in request.user:  # the second round
            held.set()
            release.wait(60)
        return model.scribe.questions(request)

    model.scribe.steps["questions"] = questions
    docs = zephyr.write()
    (docs / "rumours.txt").write_text(f"Zephyr is said to be for sale to pirates. {MARKUP}")
    (docs / "server.pem").write_text("No document")

    def press(name):
        page.get_by_role("button", name=name, exact=True).press("Enter")

    def sees(text):
        expect(page.locator("main")).to_contain_text(text, use_inner_text=True)

    with serving() as url:
        page.goto(url)
        page.get_by_label("What do you want to understand?").fill(zephyr.TOPIC)
        page.get_by_label("Add files").set_input_files(sorted(docs.iterdir()))
        sees("server.pem is a kind of file that storm never reads")
        expect(page.get_by_label("Search the web")).not_to_be_checked()
        page.get_by_label("Length").select_option("low")
        page.get_by_label("approve the outline").check()
        sees(re.compile(r"About [\d,]+ tokens"))
        check_with_axe(page)
        press("Start research")

        sees("What should a Historian know")
        assert held.wait(60)
        page.get_by_label("Your own question").fill(f"What does support cost? {MARKUP}")
        press("Ask")
        sees("waits for the next round")
        page.get_by_text("Add a persona").press("Enter")
        page.get_by_label("Who they are").fill("Lawyer")
        page.get_by_label("What they care about").fill("Licences")
        press("Add")
        sees("New persona: Lawyer")
        press("Dismiss Historian")
        sees("Dismissed: Historian")
        page.get_by_role("button", name="Exclude rumours").press("Enter")
        sees("Excluded: rumours.txt")
        check_with_axe(page)
        press("Stop")
        sees("Stopped.")
        release.set()

    with serving() as url:
        page.goto(url)
        page.get_by_role("link", name=zephyr.TOPIC, exact=True).click()
        press("Resume")
        sees("The outline is ready")
        sees(f"What does support cost? {MARKUP}")
        expect(page.get_by_role("heading", name="Lawyer")).to_be_visible()
        page.get_by_label("Heading").first.fill("Origins")
        page.get_by_role("button", name="Move up").last.press("Enter")
        check_with_axe(page)
        press("Write the article")
        page.get_by_role("link", name="Read it").click()

        expect(page.locator("article section.body > h2")).to_have_text(
            ["Origins", "Operation", "Design"]
        )
        expect(page.locator("article")).not_to_contain_text("pirates")
        check_with_axe(page)
        page.locator(".sentence", has_text="9443").locator(".mark").first.press("Enter")
        expect(page.locator(".sheet mark")).to_have_text("The Zephyr server listens on port 9443.")
        expect(page.locator(".sheet")).to_contain_text("short-lived certificates")
        check_with_axe(page)
        page.keyboard.press("Escape")

        press("Edit")
        page.get_by_role("button", name=re.compile("^Edit: .*4096")).press("Enter")
        page.get_by_role("textbox", name="Edit this sentence").fill("The buffer has 512 slots.")
        press("Save and check")
        sees("its quotes don't bear it out")
        press("Undo")
        sees("Now at version 1 of 2")

        page.get_by_label("A question or an instruction").fill("Add a section on backups")
        press("Revise")
        expect(page.locator(".diff ins").last).to_contain_text("Backups are ordinary copies")
        check_with_axe(page)
        press("Accept")
        page.locator(".sentence", has_text="9443").first.select_text()
        page.locator("h1").dispatch_event("pointerup")
        page.get_by_label("A question or an instruction").fill("Make this brief")
        page.keyboard.press("Enter")
        sees("Revised as version 4")
        assert "one passage alone: “The Zephyr server listens" in model.requests[-1].user

        page.get_by_label("A question or an instruction").fill("Who started the project?")
        press("Ask")
        expect(page.locator(".exchange")).to_contain_text("Mara Lindqvist")
        check_with_axe(page)
        page.get_by_role("link", name="Evidence").click()
        check_with_axe(page)
        page.get_by_text("Download").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Web page").click()
        assert 'id="backups"' in download.value.path().read_text()

        page.get_by_role("link", name="Library").click()
        page.get_by_role("searchbox").fill("ordinary backups")
        press("Search")
        page.wait_for_url("**/runs?q=*")
        check_with_axe(page)
        page.get_by_role("link", name=f"Delete {zephyr.TOPIC}").click()
        check_with_axe(page)
        press("Delete for good")
        sees("Nothing here yet")
    assert not [path for path in Path("runs").rglob("*") if path.is_file()]
