"""A person at a terminal, for commands that run in this process."""

import io
import sys


def typing(monkeypatch, *answers: str) -> io.StringIO:
    """Makes the standard streams a terminal on which these lines are typed. Returns the rest."""
    keys = io.StringIO("".join(f"{answer}\n" for answer in answers))
    keys.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", keys)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    return keys
