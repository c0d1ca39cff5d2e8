"""Google Docs, Sheets and Slides, exported by the user's own signed-in `gws` command."""

import asyncio
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from storm.core.errors import SourceError, UsageError
from storm.core.progress import Progress
from storm.core.records import Document
from storm.sources.pacing import retrying

SCHEME = "gdrive"
ATTEMPTS = 2
TIMEOUT = 120.0
_ID = r"(?P<id>[\w-]{10,})"
LINK = re.compile(
    r"https?://(?:docs|drive)\.google\.com/(?:(?:a/[^/]+/)?(?:document|spreadsheets|presentation"
    rf"|file)/(?:u/\d+/)?d/|open\?id=){_ID}(?:[/?#&].*)?"
)
# By Drive's type: the format to export, and the path under which a person opens it.
_KINDS = {
    "application/vnd.google-apps.document": ("text/markdown", "document"),
    "application/vnd.google-apps.spreadsheet": ("text/csv", "spreadsheets"),
    "application/vnd.google-apps.presentation": ("text/plain", "presentation"),
}
_NOT_SIGNED_IN = 2  # its exit code; a token that Google rejects gives 1, with the status 401


async def read(target: str, progress: Progress) -> Document:
    from storm.sources.labels import from_text

    if not (found := LINK.fullmatch(target) or re.fullmatch(_ID, target)):
        raise UsageError(f"Can't read gdrive:{target}. Write gdrive:FILE_ID, or the file's link.")
    file = {"fileId": found["id"]}
    # gws writes only below its working folder.
    with tempfile.TemporaryDirectory() as folder:
        fields = {"fields": "name,mimeType,modifiedTime", "supportsAllDrives": True}
        about = await retrying(lambda: _gws(folder, "get", file | fields), ATTEMPTS)
        if about.get("mimeType") not in _KINDS:
            raise SourceError("it is not a Google Doc, Sheet or Slides. Download it and name that")
        media_type, path = _KINDS[about["mimeType"]]
        wanted = file | {"mimeType": media_type}
        await retrying(lambda: _gws(folder, "export", wanted, "-o", "export"), ATTEMPTS)
        if not (export := Path(folder, "export")).is_file():
            raise SourceError("gws exported no file. Update gws")
        text = export.read_text("utf-8-sig", "replace")
    title, url = str(about.get("name", "")), f"https://docs.google.com/{path}/d/{found['id']}/edit"
    if path == "spreadsheets":
        progress.warn(f"Drive exports only a sheet's first tab, so no other of '{title}' was read.")
    date = about.get("modifiedTime")
    return await asyncio.to_thread(from_text, text, url, title, date, media_type=media_type)


async def _gws(folder: str, method: str, parameters: dict[str, Any], *more: str) -> dict[str, Any]:
    if not (program := shutil.which("gws")):
        raise SourceError(
            "gws is not installed. Run `npm install -g @googleworkspace/cli`, then `gws auth login`"
        )
    process = await asyncio.create_subprocess_exec(
        Path(program).absolute(),
        *("drive", "files", method, "--params", orjson.dumps(parameters).decode(), *more),
        cwd=folder,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        output, log = await asyncio.wait_for(process.communicate(), TIMEOUT)
    except TimeoutError:
        raise SourceError(f"gws gave no answer in {TIMEOUT:g} s. Try again", True) from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    reply = None
    with suppress(orjson.JSONDecodeError):
        reply = orjson.loads(output)
    if isinstance(reply, dict) and not process.returncode:
        return reply
    error = reply.get("error") if isinstance(reply, dict) else None
    status, said = (error.get("code"), error.get("message")) if isinstance(error, dict) else (0, "")
    # It prints no JSON if it can't start.
    said = " ".join(str(said or log.decode(errors="replace")).split())[:400].rstrip(".")
    failed = f"gws failed ({said or f'exit code {process.returncode}'})"
    if process.returncode == _NOT_SIGNED_IN or status == 401 or "authentication scopes" in said:
        raise SourceError(f"{failed}. Run `gws auth login`, and grant it Drive")
    # Drive limits the rate with a 403 as well.
    if status in (429, 500, 502, 503, 504) or "rate limit" in said.lower():
        raise SourceError(f"{failed}. Try again later", transient=True)
    fix = "Check the link, and that your account may export it" if status else "Check that gws runs"
    raise SourceError(f"{failed}. {fix}")
