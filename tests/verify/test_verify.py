import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from storm.cli.verify import verify
from storm.core import extras
from storm.core.errors import GateFailed, UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.tree import PROBLEM_HEADING, Row, Sentence, Table
from storm.render.markdown import render_markdown
from storm.verify import verify_file
from tests.mocks.chat import ChatServer, script
from tests.mocks.site import Site, page
from tests.render import samples

pytestmark = pytest.mark.skipif(not extras.installed("local"), reason="needs the local extra")

BUILT = "The harbour board hired Tern Works to build the barrier, which opened in June 2014."
PORT = "The control server listens on port 9443 and logs every closure."
REFUSAL = '{"faults": [{"sentence": 1, "reason": "No closure is logged"}], "supported": []}'
SHELTER = "A shelter is not required at the gatehouse under the county code."
SOURCE = "\n\n".join(["# Barrier notes", BUILT, PORT, SHELTER])


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


async def check(text, name="a.md", encoding="utf-8", copies=(), trust_links=False, **values):
    write("notes.md", SOURCE)
    file = write(name, text, encoding)
    return await verify_file(file, Settings(**values), Progress(), copies, trust_links)


def verdicts(report):
    return [sentence.verdict for sentence in report.sentences]


def command(*arguments):
    app = typer.Typer()
    app.command()(verify)
    return CliRunner().invoke(app, arguments)


async def test_a_paraphrase_passes_and_each_changed_fact_fails_beside_its_passage():
    report = await check(
        "Tern Works built the barrier for the harbour board.[1]\n"
        "The control server listens on port 8080.[1]\n"
        "A shelter is required at the gatehouse.[1]\n"
        "Tern Works hired the harbour board to build the barrier.[1]\n"
        "Otters nest upstream.[1]\n\n## References\n\n1. notes.md"
    )
    assert verdicts(report) == ["supported", *["unsupported"] * 4]
    assert [s.passage for s in report.sentences[1:]] == [PORT, SHELTER, BUILT, ""]
    assert report.sentences[1].reason == "The figure 8080 is not in the source."
    assert report.sentences[1].place == "notes.md, line 5"


async def test_a_dead_link_a_dangling_marker_and_no_citation_each_get_their_own_verdict():
    with Site() as site:
        live = site.add("/a", page("Barrier", BUILT, PORT, SHELTER))
        dead = site.url.replace("//", "//me:hunter2@") + "/gone"
        report = await check(
            f"{PORT}[1] {PORT}[2] {PORT}[3] {PORT} {PORT}[1][3]\n\n[1]: {live}\n[2]: {dead}",
            trust_links=True,
        )
    assert verdicts(report) == ["supported", "unreachable", "unreachable", "uncited", "unreachable"]
    assert "404" in report.sentences[1].reason
    assert "[3] has no reference" in report.sentences[2].reason
    assert "hunter2" not in report.model_dump_json()
    report.require(0.2)
    with pytest.raises(GateFailed, match="1 of 5"):
        report.require(0.21)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no citations"), (PORT, "no citations"), (f"{PORT}[1]", "could be read")],
)
async def test_a_file_in_which_nothing_was_checked_fails_at_any_threshold(text, message):
    with pytest.raises(GateFailed, match=message):
        (await check(text)).require(0)


async def test_paths_are_read_beside_the_file_first_and_then_from_the_working_folder():
    write("wiki/my notes.md", PORT)
    write("my notes.md", BUILT)
    text = f"{PORT}[1] {BUILT}[2]\n\n[1]: my%20notes.md#top\n[2]: notes.md:3"
    assert verdicts(await check(text, "wiki/a.md")) == ["supported"] * 2


@pytest.mark.parametrize("target", ["a.md", "id_rsa", "slack://C1/2", "."])
async def test_the_file_itself_keys_and_other_schemes_are_no_sources(target):
    write("id_rsa", PORT)
    assert verdicts(await check(f"{PORT}[1]\n\n[1]: {target}")) == ["unreachable"]


def cite(name, targets):
    write(name, "\n\n".join(f"{PORT}[{n}]\n\n[{n}]: {t}" for n, t in enumerate(targets, 1)))


def sentences(*arguments):
    return json.loads(command(*arguments, "--json").stdout)["sentences"]


def test_links_reach_a_private_address_or_a_file_elsewhere_only_when_trusted(monkeypatch):
    outside = write("outside.md", PORT).absolute()
    for name in ("project/notes.md", "project/.git/config", "theirs/saved.md"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write(name, PORT)
    Path("theirs/link.md").symlink_to(outside)
    monkeypatch.chdir("project")
    with Site() as site:
        monkeypatch.setenv("EXA_BASE_URL", site.url)
        refused = [site.add("/a", page("A", PORT)), "../outside.md", outside.as_uri()]
        cite("../theirs/a.md", ["saved.md", "notes.md", *refused, "link.md", ".git/config"])
        beside, here, *others = sentences("../theirs/a.md")
        assert (beside["verdict"], here["verdict"], site.requests) == ("supported", "supported", [])
        assert [(s["verdict"], s["passage"]) for s in others] == [("unreachable", "")] * 5
        assert all("--trust-links" in s["reason"] for s in others)
        assert {s["verdict"] for s in sentences("../theirs/a.md", "--trust-links")} == {"supported"}


def test_working_in_the_home_folder_opens_no_more_than_the_files_own_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    write("Documents/tax.md", PORT)
    write("Downloads/saved.md", PORT)
    cite("Downloads/a.md", ["saved.md", "~/Documents/tax.md"])
    assert [s["verdict"] for s in sentences("Downloads/a.md")] == ["supported", "unreachable"]


async def test_a_saved_copy_stands_in_for_the_web():
    with Site() as site:
        write("saved/1.md", f"---\ntitle: Barrier\nurl: {site.url}/a/\n---\n{PORT}")
        report = await check(f"{PORT}[^1]\n\n[^1]: {site.url}/a?utm_source=x", copies=["saved"])
    assert verdicts(report) == ["supported"]
    assert not site.requests


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_file_saved_on_windows_reads_alike(encoding):
    report = await check(f"# T\r\n\r\n{PORT}[1]\r\n\r\n[1]: notes.md\r\n", encoding=encoding)
    assert [(s.text, s.verdict) for s in report.sentences] == [(PORT, "supported")]


async def test_our_own_quotations_and_infobox_rows_verify():
    def says(text):
        return Sentence(text=text, citations=(samples.quote(BUILT, "notes.md", "Barrier notes"),))

    quoted = samples.paragraph(says(f"According to Barrier notes, “{SHELTER}”"))
    rows = [Row(label="Opened", value=says(value)) for value in ("June 2014", "June 2015")]
    problem = samples.section(PROBLEM_HEADING, samples.paragraph(says(PORT)), role="problem")
    article = samples.brief(quoted, infobox=Table(rows=rows), problem=problem)
    report = await check(render_markdown(article))
    assert verdicts(report) == ["supported", "supported", "unsupported", "supported"]


async def test_a_hosted_model_can_judge():
    with ChatServer(script(REFUSAL)) as server:
        text = "The server logs every closure.[1]\n\n[1]: notes.md"
        report = await check(text, model="m", api_base=server.url, checker="model")
    assert verdicts(report) == ["unsupported"]
    assert PORT in server.requests[0].user


def test_a_judge_that_only_the_settings_file_names_needs_consent(monkeypatch):
    monkeypatch.setenv("STORM_API_KEY", "key")
    write("notes.md", SOURCE)
    write("a.md", "The server logs every closure.[1]\n\n[1]: notes.md")
    with ChatServer(script(REFUSAL)) as server:
        write("storm.toml", f'model = "m"\nchecker = "model"\napi_base = "{server.url}"')
        assert "--allow-commands" in str(command("a.md").exception) and not server.requests
        assert sentences("a.md", "--allow-commands")[0]["verdict"] == "unsupported"


def test_the_command_prints_its_report_before_the_gate_fails():
    write("notes.md", SOURCE)
    write("a.md", f"{PORT}[1]\nThe server listens on port 8080.[1]\n\n[1]: notes.md")
    shown = command("a.md")
    assert isinstance(shown.exception, GateFailed)
    assert "a.md:2: unsupported" in shown.stdout and PORT in shown.stdout
    passed = command("a.md", "--json", "--threshold", "0.5")
    first, second = json.loads(passed.stdout)["sentences"]
    assert (passed.exit_code, second["verdict"]) == (0, "unsupported")
    assert (first["text"], first["urls"], first["verdict"]) == (PORT, ["notes.md"], "supported")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.md"], "Check the path"),
        (["a.pdf"], "not Markdown"),
        (["big.md"], "larger than"),
        (["a.md", "--threshold", "90"], "write 0.9"),
        (["a.md", "--source", "absent"], "holds no files"),
    ],
)
def test_a_wrong_call_names_its_fix(arguments, message):
    write("big.md", "word " * 300_000)
    error = command(*arguments).exception
    assert isinstance(error, UsageError) and message in str(error)
