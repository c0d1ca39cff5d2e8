"""What a project's files may do only once the user has agreed.

A cloned repository brings its own storm.toml. Without this, `storm research` in its folder would
run that file's commands, or send the user's keys and text to its servers.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import orjson

from storm.core.errors import UsageError
from storm.core.paths import data_dir, write_atomic
from storm.core.progress import Progress
from storm.core.records import digest
from storm.core.settings import OwnAddress
from storm.core.urls import origin_of, without_secrets

FORMAT = 1
_all_allowed = ContextVar("all_allowed", default=False)
# A key written out after its name. Only a plain word is hidden, so no command can hide as one.
_TOKEN = re.compile(r"(?i)((?:token|key|secret|password)(?:=|(?<=[a-z]) (?=\S*\d)))[\w.+-]{12,}")
_THIS_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


@contextmanager
def allow_all(agreed: bool = True) -> Iterator[None]:
    """If `agreed`, allow everything inside the block and remember nothing: `--allow-commands`."""
    token = _all_allowed.set(agreed)
    try:
        yield
    finally:
        _all_allowed.reset(token)


def require_allowed(
    command: Sequence[str], origin: str, progress: Progress, env: Mapping[str, str] | None = None
) -> None:
    """Return only if the user allows this exact command, with this `env`, in this folder.

    `origin` says where it was written. Pass both as written, before `${NAME}` is filled in.
    """
    variables = [f"{name}={value}" for name, value in sorted((env or {}).items())]
    shown = shlex.join(map(without_secrets, (*variables, *command)))
    shown = _TOKEN.sub(r"\1…", shown)
    _require(f"run `{shown}`", (command, variables), origin, progress)


def require_may_send(variables: Sequence[str], url: str, origin: str, progress: Progress) -> None:
    """Return only if the user allows the values of these variables to be sent to `url`."""
    names = sorted(set(variables))
    if names:
        action = f"send {', '.join(names)} from your environment to {without_secrets(url)}"
        _require(action, url, origin, progress)


def require_may_reach(
    url: str, text: str, origin: str, progress: Progress, key: str = "", variable: str = ""
) -> None:
    """Return only if the user allows `text`, and the variable named `key`, to be sent to `url`.

    An address that the user gave needs no consent, nor does one on this machine that gets no key.
    `variable` is where the user could give it.
    """
    if isinstance(url, OwnAddress) or (not key and _THIS_MACHINE.fullmatch(origin_of(url))):
        return
    # A gateway takes a key under any name in the query.
    shown = without_secrets(url).partition("?")[0]
    action = f"send {key} and {text} to {shown}" if key else f"send {text} to {shown}"
    _require(action, url, origin, progress, variable and f"set {variable} to that address, ")


def _require(
    action: str, exactly: object, origin: str, progress: Progress, other_way: str = ""
) -> None:
    project = str(Path.cwd().resolve())
    # One file for each answer, so that two processes never lose each other's.
    record = data_dir() / "allowed" / f"{digest(FORMAT, project, origin, action, exactly)}.json"
    if _all_allowed.get() or record.is_file():
        return
    # Control characters could redraw the terminal and hide what is being agreed to.
    request = "".join(
        c if c.isprintable() else repr(c)[1:-1] for c in f"{origin} wants to {action}"
    )
    answer = progress.ask(f"{request}. Allow this in {project} from now on?", ("no", "yes"))
    if (answer or "").strip().lower() not in ("y", "yes"):
        raise UsageError(
            f"{request}, which you have not allowed. If you trust it, run storm on a terminal "
            f"and answer yes, {other_way}or pass --allow-commands."
        )
    # The action itself is left out: a user may have written a key into the command.
    write_atomic(record, orjson.dumps({"format": FORMAT, "project": project, "origin": origin}))
