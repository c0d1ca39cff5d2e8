"""`storm serve` as a user starts it, in the working folder."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(*options):
    """The address that it prints. Ctrl-C ends it."""
    command = [sys.executable, "-m", "storm", "serve", "--no-open", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.send_signal(signal.SIGINT)
            try:
                server.wait(15)
            finally:
                server.kill()
