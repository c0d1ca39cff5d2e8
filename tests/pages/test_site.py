import re
import shutil
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

PAGES = (
    {},
    {"topic": "Zephyr server", "output": "wiki/parts/the server.md", "sources": ["docs/design.md"]},
)
INDEX = "[build]\nindex = 'wiki/index.md'\n"


def test_pages_link_to_each_other_and_to_their_sources(built, storm, model):
    built.configure(*PAGES, top=INDEX)
    assert "its link to 'Zephyr server' changed" in storm("build", "--check").out
    assert storm("build").code == 0
    assert "[Zephyr server](parts/the%20server.md)" in built.line("9443")
    assert "[Zephyr queue](../zephyr.md)" in Path(PAGES[1]["output"]).read_text()
    assert "- [Zephyr queue](zephyr.md)" in Path("wiki/index.md").read_text()
    for page in Path("wiki").rglob("*.md"):
        links = re.findall('href="(.*?)"', MarkdownIt().render(page.read_text()))
        assert links and all((page.parent / x.replace("%20", " ")).is_file() for x in links)

    model.requests.clear()
    built.configure(*PAGES, top=INDEX + "base_url = 'https://example.org/repo/'")
    assert storm("build").code == 0 and not model.requests
    assert built.line("(https://example.org/repo/docs/design.md)")
    Path("mkdocs.yml").write_text("site_name: Wiki\ndocs_dir: wiki\n")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert 'href="../parts/the%20server/"' in Path("site/zephyr/index.html").read_text()

    built.configure(top=INDEX)
    outcome = storm("build")
    assert "belongs to no page" in outcome.err and "parts/" not in built.page.read_text()
    assert "server" not in Path("wiki/index.md").read_text()


def test_shards_merge_to_the_same_bytes_as_one_build(wiki, storm):
    wiki.configure({"sources": ["docs/design.md"]}, PAGES[1], top=INDEX)
    start, written = wiki.files(), []
    for shard in ("1/2", "2/2", "1/1"):
        assert storm("build", "--shard", shard).code == 0
        written.append({name: data for name, data in wiki.files().items() if name not in start})
        for folder in ("wiki", "storm.lock", "runs"):
            shutil.rmtree(folder)
    one, two, whole = written
    assert one and two and not one.keys() & two.keys() and one | two == whole


def test_a_page_overrides_the_file_and_flags_override_the_page(built, storm, model, monkeypatch):
    monkeypatch.delenv("STORM_MODEL")
    built.configure({"model": "own", "formats": ["html"]}, top="model = 'shared'")
    edits = [("may be at most", "is no more than a mere"), ("16", "16, not 80,")]
    for edit, flags in zip(edits, [[], ["--model", "flag"]], strict=True):
        built.edit("docs/operations.md", *edit)
        assert storm("build", *flags).code == 0
    assert list(dict.fromkeys(request["model"] for request in model.requests)) == ["own", "flag"]
    [html] = Path("runs/pages").glob("*/article.html")
    assert "not 80" in html.read_text()


def test_the_sources_of_a_workflow_are_read_and_followed(wiki, storm):
    phase = "[[phases]]\nname = 'Design'\nfocus = 'Zephyr storage'\nsources = ['docs/design.md']"
    Path("plan.toml").write_text(phase)
    wiki.configure({"sources": [], "workflow": "plan.toml"})
    assert storm("build").code == 0 and wiki.line("(../docs/design.md)")
    wiki.edit("docs/design.md", "9443", "9444")
    assert "docs/design.md changed" in storm("build", "--check").out
