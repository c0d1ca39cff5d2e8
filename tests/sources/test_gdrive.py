import json
import sys

import pytest

from storm.core.errors import SourceError, UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.sources import connectors, pacing
from storm.sources.connectors import gdrive

# Like gws, it prints JSON even for errors, and exports to a file below its working folder.
GWS = """
import json, sys, time
_, drive, files, method, _, parameters, *output = sys.argv
parameters = json.loads(parameters)
file = FILES[parameters["fileId"]]
time.sleep(file.get("sleep", 0))
if "crash" in file:
    sys.exit(file["crash"])
if "exit" in file:
    print(json.dumps({"error": file}))
    sys.exit(file["exit"])
if method == "export":
    assert "/" not in output[1]
    open(output[1], "w", encoding="utf-8-sig").write(file[parameters["mimeType"]])
print(json.dumps({"name": "Plan", "mimeType": file["type"], "modifiedTime": "2025-06-07T08:00Z"}))
"""
GOOGLE = "application/vnd.google-apps"
FILES = {
    "document-01": {"type": f"{GOOGLE}.document", "text/markdown": "# Goal\n\nZoë ships in May."},
    "spreadsheet": {"type": f"{GOOGLE}.spreadsheet", "text/csv": "Team,Budget\nCore,90\nWeb,40\n"},
    "photograph": {"type": "image/png"},
    "signed-out": {"exit": 2, "code": 401, "message": "No credentials"},
    "bad-token-1": {"exit": 1, "code": 401, "message": "Invalid Credentials"},
    "not-shared": {"exit": 1, "code": 404, "message": "File not found"},
    "too-often-1": {"exit": 1, "code": 403, "message": "User Rate Limit Exceeded"},
    "wrong-scope": {"exit": 1, "code": 403, "message": "Insufficient authentication scopes."},
    "broken-gws": {"crash": "GLIBC_2.39 not found"},
    "never-ends": {"sleep": 60},
}


@pytest.fixture(autouse=True)
def gws(tmp_path, monkeypatch):
    program = tmp_path / "gws"
    program.write_text(f"#!{sys.executable} -S\nFILES = {json.dumps(FILES)}{GWS}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)
    return program


async def read(uri, progress=None):
    (document,) = await connectors.read(uri, Settings(), progress or Progress())
    return document.passages[0]


async def test_a_doc_is_cited_by_its_link_title_and_heading():
    link = "https://docs.google.com/document/d/document-01/edit"
    passage = await read(f"{link}?usp=sharing")
    assert (passage.text, passage.url, passage.heading) == ("Zoë ships in May.", link, "Goal")
    assert (passage.title, passage.date) == ("Plan", "2025-06-07")


async def test_a_sheet_keeps_its_column_names_and_says_what_was_left_out():
    progress = Progress()
    assert (await read("gdrive:spreadsheet", progress)).text == "Team: Core; Budget: 90"
    assert "first tab" in progress.warnings[0]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("photograph", "not a Google Doc"),
        ("signed-out", "No credentials.*gws auth login"),
        ("wrong-scope", "gws auth login"),
        ("broken-gws", "GLIBC_2.39 not found.*that gws runs"),
        ("bad-token-1", "gws auth login"),
        ("not-shared", "File not found"),
        ("too-often-1", "Try again later"),
    ],
)
async def test_a_failure_names_its_cause(file, message):
    with pytest.raises(SourceError, match=message):
        await read(f"gdrive:{file}")


async def test_a_hanging_or_missing_gws_is_reported(gws, monkeypatch):
    monkeypatch.setattr(gdrive, "TIMEOUT", 0.1)
    with pytest.raises(SourceError, match="no answer"):
        await read("gdrive:never-ends")
    gws.unlink()
    with pytest.raises(SourceError, match="not installed"):
        await read("gdrive:document-01")


async def test_only_a_file_id_reaches_the_command():
    with pytest.raises(UsageError, match="gdrive:FILE_ID"):
        await read('gdrive:x"} --upload notes.txt')
