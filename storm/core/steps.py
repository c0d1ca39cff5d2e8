"""The step store: each result is kept under a hash of the inputs that made it.

Resuming, `--redo` and reproducible output all rest on this one mechanism.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from storm.core.errors import StormError
from storm.core.names import Stage
from storm.core.paths import remove_folder, write_atomic
from storm.core.records import digest

T = TypeVar("T")


class Steps:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, stage: Stage, inputs: object) -> Path:
        return self.folder / stage / f"{digest(inputs)[:32]}.json"

    def get(self, stage: Stage, inputs: object) -> Any | None:
        """The JSON value stored for these inputs. A damaged step counts as not yet done."""
        path = self._path(stage, inputs)
        try:
            return orjson.loads(path.read_bytes())
        except (FileNotFoundError, orjson.JSONDecodeError):
            return None
        except OSError as error:  # inside a model call, DSPy would wrap it in an error of its own
            raise StormError(
                f"Can't read {path}: {error.strerror}. Check the folder and its permissions."
            ) from error

    def put(self, stage: Stage, inputs: object, value: object) -> None:
        write_atomic(self._path(stage, inputs), orjson.dumps(value))

    async def once(
        self, stage: Stage, inputs: object, kind: type[T], compute: Callable[[], Awaitable[T]]
    ) -> T:
        """The stored result, or else `compute`'s, which is then stored. A failure never is."""
        adapter = TypeAdapter(kind)
        if (stored := self.get(stage, inputs)) is not None:
            with suppress(ValidationError):  # of another version's shape, so it is done again
                return adapter.validate_python(stored)
        result = await compute()
        self.put(stage, inputs, adapter.dump_python(result, mode="json"))
        return result

    def forget(self, stage: Stage) -> None:
        remove_folder(self.folder / stage)
