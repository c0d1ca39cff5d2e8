"""`--model agent`: each call is a prompt file, and whoever runs the command writes the reply."""

from collections.abc import Callable
from pathlib import Path

import orjson

from storm.core.errors import PendingCall, RepliesNeeded, UnusableReply, UsageError
from storm.core.paths import remove_folder, write_atomic
from storm.core.records import Usage
from storm.core.settings import read_text
from storm.lm.question import RETRY_HINT, Question
from storm.lm.wire import Call

TRIES = 3
BYTES_A_TOKEN = 4  # nobody reports an agent's tokens


def prompt_of(call: Call, why: str = "") -> str:
    """All of the call as one text."""
    *examples, task = call.turns
    instructions = call.system.rpartition("\nJSON: ")[0] if call.schema else call.system
    parts = [instructions]
    for given, reply in zip(examples[::2], examples[1::2], strict=True):
        parts += [f"# Example\n{given}\nReply: {reply}"]
    form = "Only the text that is asked for."
    if call.schema:
        schema = orjson.dumps(call.schema).decode().replace(',"additionalProperties":false', "")
        form = f"Only JSON, on one line, in this schema:\n{schema}"
    hint = RETRY_HINT.format(why=why) if why else ""
    return "\n\n".join([*parts, f"# Input\n{task}", f"# Reply\n{form}{hint}\n"])


def answer(question: Question, folder: Path, count: Callable[[Usage], None]) -> str:
    """The first reply in `folder` that fits, or else `RepliesNeeded` for the next try."""
    why = ""
    for attempt in range(1, TRIES + 1):
        files = PendingCall(folder / f"prompt-{attempt}.txt", folder / f"reply-{attempt}.txt")
        prompt = prompt_of(question.call, why).encode()
        if not files.reply.exists():
            write_atomic(files.prompt, prompt)
            raise RepliesNeeded([files])
        # A try whose successor has been asked for was counted then.
        if not (folder / f"prompt-{attempt + 1}.txt").exists():
            sizes = [size // BYTES_A_TOKEN for size in (len(prompt), files.reply.stat().st_size)]
            count(Usage(calls=1, prompt_tokens=sizes[0], completion_tokens=sizes[1]))
        try:
            return question.read(read_text(files.reply) if files.reply.stat().st_size else "")
        except (UnusableReply, UsageError) as error:
            why = str(error).rstrip(".")
    remove_folder(folder)  # so that the next run asks afresh
    raise UnusableReply(why)
