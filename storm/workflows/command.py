"""A phase's own gate: a command of the user's, which they have allowed before the run began."""

import asyncio
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from storm.core.errors import UsageError
from storm.core.progress import Progress
from storm.workflows.file import Phase

SHOWN = 2000  # bytes from the end of a failed command's output


async def failure(phase: Phase, findings: Path, progress: Progress) -> str | None:
    """Run the command on the phase's findings, and say why it failed if it did."""
    with findings.open("rb") as given, tempfile.TemporaryFile() as output:
        try:
            process = await asyncio.create_subprocess_exec(
                *phase.command,
                stdin=given,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PHASE_FINDINGS": str(findings.resolve())},
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise UsageError(
                f"The command of phase '{phase.name}' can't start: {error}. Correct or install it."
            ) from error
        try:
            code = await asyncio.wait_for(process.wait(), phase.timeout)
        except TimeoutError:
            return f"its command was still running after {phase.timeout:g} s"
        finally:
            await _end(process)
        if code == 0:
            return None
        # Shown and never stored: nobody knows what it holds.
        output.seek(max(0, output.seek(0, os.SEEK_END) - SHOWN))
        if text := output.read().decode(errors="replace").strip():
            progress.note(text)
        return f"its command ended with code {code}"


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        await process.wait()
