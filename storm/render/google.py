"""Uploading a deck to Google Slides through the `gws` command, which holds the user's login."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import orjson

from storm.core.errors import StormError, UsageError
from storm.render.text import line, plain

SLIDES_TYPE = "application/vnd.google-apps.presentation"
TIMEOUT = 300  # seconds
_NOT_LOGGED_IN = 2  # gws's exit code


def find_gws() -> str:
    if program := shutil.which("gws"):
        return str(Path(program).absolute())
    raise UsageError(
        "Uploading to Google Slides needs the gws command. Install it with "
        "'npm install -g @googleworkspace/cli', then run 'gws auth login'."
    )


def _reply(output: bytes) -> dict[str, object]:
    try:
        reply = orjson.loads(output)
    except orjson.JSONDecodeError:
        return {}
    return reply if isinstance(reply, dict) else {}


def upload_slides(deck: Path, title: str) -> str:
    """Upload `deck`, converted to Google Slides, and return its address. `deck` is only read."""
    metadata = orjson.dumps({"name": plain(title), "mimeType": SLIDES_TYPE}).decode()
    # On Windows npm installs gws as a batch file, so cmd.exe would act on these in a title.
    metadata = re.sub(r"[&|<>^%!()]", lambda found: f"\\u{ord(found[0]):04x}", metadata)
    command = [find_gws(), "drive", "files", "create", "--json", metadata, "--upload", "deck.pptx"]
    kept = f"The deck is still at {deck}."
    try:
        # gws refuses a path outside its working folder.
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile(deck, Path(folder, "deck.pptx"))
            done = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT
            )
    except subprocess.TimeoutExpired as error:
        raise StormError(f"gws gave no answer in {TIMEOUT} s. Try again later. {kept}") from error
    except OSError as error:
        raise StormError(f"Can't upload {deck}: {error}. Check that file and gws.") from error
    reply = _reply(done.stdout)
    if done.returncode == 0 and re.fullmatch(r"[\w-]+", str(reply.get("id") or "")):
        return f"https://docs.google.com/presentation/d/{reply['id']}/edit"
    failure = reply.get("error")
    details = failure if isinstance(failure, dict) else {}
    said = details.get("message") or done.stderr.decode(errors="replace").strip()[:400]
    cause = line(str(said or f"gws ended with code {done.returncode} and named no file"))
    refused = done.returncode == _NOT_LOGGED_IN or details.get("code") == 401
    fix = (
        "Run 'gws auth login', grant it Drive and try again"
        if refused or "authentication scopes" in cause
        else "Try again, or import the file at slides.google.com"
    )
    raise StormError(f"The upload to Google Slides failed: {cause.rstrip('.')}. {fix}. {kept}")
