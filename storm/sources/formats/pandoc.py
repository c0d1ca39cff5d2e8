"""Pandoc, from the `formats` extra, run where it can open no file and no address."""

import subprocess

from storm.core.errors import SourceError, UsageError
from storm.core.extras import require

MAX_SECONDS = 60


def run(text: str, name: str, *options: str) -> bytes:
    """`name` is the format's, for messages."""
    try:
        require("formats", f"reading {name}")
    except UsageError as error:  # one such file mustn't stop a folder's others
        raise SourceError(str(error)) from error
    import pypandoc

    # Macros can expand without end, and pypandoc's own calls set no limit.
    command = [pypandoc.get_pandoc_path(), "+RTS", "-M1g", "-RTS", "--sandbox", *options]
    try:
        done = subprocess.run(
            command, input=text.encode(), capture_output=True, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise SourceError(f"reading it takes over {MAX_SECONDS} s. Use the PDF instead.") from error
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split())[:200]
        raise SourceError(f"pandoc can't read it as {name} ({cause}). Mend it, or use the PDF.")
    return done.stdout
