"""Where storm keeps things, and the one way it reads and writes a file."""

import io
import os
import shutil
import threading
import zlib
from pathlib import Path

import platformdirs

from storm.core.errors import StormError

# One for each script: with more to choose from, a short Western file is taken for Greek or Czech.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
)


def _named_by(variable: str) -> Path | None:
    """No shell expands `~` in an editor's settings or a workflow's `env`."""
    folder = os.environ.get(variable)
    return Path(os.path.expanduser(folder)) if folder else None  # noqa: PTH111 (Path's may raise)


def cache_dir() -> Path:
    """What can be made again: converted weights, indexes, embeddings."""
    return _named_by("STORM_CACHE_DIR") or platformdirs.user_cache_path("storm")


def data_dir() -> Path:
    """What belongs to this user and no project: memory and allowed commands."""
    return _named_by("STORM_DATA_DIR") or platformdirs.user_data_path("storm")


def shipped(folder: str) -> Path:
    """`personas` or `templates`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    inside = package / "data" / folder
    return inside if inside.is_dir() else package.parent / folder


def encoding_of(data: bytes) -> str | None:
    import chardet

    return chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)["encoding"]


def decode(data: bytes) -> str | None:
    """The text of a user's file with Unix line ends, or None if it isn't text."""
    encoding = encoding_of(data)
    return io.TextIOWrapper(io.BytesIO(data), encoding, "replace").read() if encoding else None


def write_atomic(path: Path, data: bytes, locked: bool = False) -> None:
    """Write all of `data` or nothing, and leave a file that already holds it untouched.

    `locked` says that nobody else is writing this file. Its draft then has a fixed name, so that
    one which a killed process left goes when the file is next written.
    """
    writer = zlib.crc32(bytes(path)) if locked else f"{os.getpid()}-{threading.get_ident()}"
    draft = path.with_name(f".storm-{writer}.tmp")
    try:
        draft.unlink(missing_ok=True)
        if path.is_file() and path.read_bytes() == data:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StormError(
            f"Can't write {path}: {error.strerror}. Free some space or check the folder's "
            "permissions, then run the command again."
        ) from error


def remove_folder(folder: Path) -> None:
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise StormError(
            f"Can't remove {folder}: {error}. Delete it, then run the command again."
        ) from error
