"""The engine's tuned build: `kernels.c`, compiled once and loaded ahead of llama.cpp's own."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from storm.core.errors import UsageError
from storm.core.paths import cache_dir
from storm.core.progress import Progress
from storm.core.records import digest

SOURCE = Path(__file__).with_suffix(".c")
# The kernels read llama.cpp's private layouts. Before raising this and the `local` extra's pin,
# see that tests/lm/test_kernels.py passes with the new release.
XLLAMACPP = "2026.10.11549"
INSTRUCTIONS = ("avx2", "fma", "f16c")
WIDER = ("avx512f", "avx512bw", "avx512vl", "avx512_vnni")  # used where the CPU has them all
CPU_INFO = Path("/proc/cpuinfo")


class Build(NamedTuple):
    tuned: bool
    detail: str  # for the stock build, why it is in use and how to get the tuned one
    fixable: bool = False  # whether this machine could have the tuned one, and hasn't


class _Unavailable(Exception):
    """Says what keeps this machine from the tuned build, and how to mend it."""


def _instructions() -> list[str]:
    """Those of this CPU that the kernels use."""
    features = set(CPU_INFO.read_text().split() if CPU_INFO.exists() else ())
    return [name for kind in (INSTRUCTIONS, WIDER) if features >= set(kind) for name in kind]


def _flags() -> list[str]:
    return ["-O3", "-shared", "-fPIC", *(f"-m{name.replace('_', '')}" for name in _instructions())]


def _library() -> Path:
    return cache_dir() / "engine" / f"kernels-{digest(SOURCE.read_text(), _flags())[:12]}.so"


def _installed_version() -> str | None:
    try:
        return metadata.version("xllamacpp").partition("+")[0]
    except metadata.PackageNotFoundError:
        return None


def _compile(library: Path, progress: Progress) -> None:
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not shutil.which(compiler[0]):
        raise _Unavailable(
            f"The tuned build needs a C compiler, and '{compiler[0]}' wasn't found. Install gcc "
            "or clang, or name one in CC."
        )
    progress.note("Compiling the embedded engine's tuned kernels. This happens once.")
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=library.parent) as folder:
            draft = Path(folder, library.name)
            command = [*compiler, *_flags(), "-o", str(draft), str(SOURCE)]
            subprocess.run(command, capture_output=True, errors="replace", check=True)
            draft.replace(library)
    except subprocess.CalledProcessError as error:
        causes = (line for line in error.stderr.splitlines() if "error" in line)
        raise _Unavailable(
            f"Compiling the tuned build failed ({next(causes, f'status {error.returncode}')}). "
            "Install gcc and the C library's headers, or name another compiler in CC."
        ) from error
    except OSError as error:
        raise _Unavailable(
            f"Can't make {library}: {error.strerror}. Check CC, and that STORM_CACHE_DIR is a "
            "folder that can be written."
        ) from error


def _provide(library: Path, progress: Progress) -> None:
    if _installed_version() != XLLAMACPP:
        raise _Unavailable(
            f"The tuned build needs xllamacpp {XLLAMACPP}. In a clone of storm, run: "
            'pip install ".[local]"'
        )
    if not os.path.exists(library):  # noqa: PTH110 (Path's may raise)
        _compile(library, progress)
    # In a process of its own, since loading a damaged library can be fatal.
    program = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    if subprocess.run([sys.executable, "-ISc", program, library], capture_output=True).returncode:
        raise _Unavailable(
            f"The tuned build, {library}, doesn't load. Delete it. If its disk allows no "
            "programs, set STORM_CACHE_DIR to a folder on another."
        )


def build(progress: Progress | None = None) -> Build:
    """Which build the engine uses here. The first call compiles the tuned one, in two seconds."""
    wanted = os.environ.get("STORM_ENGINE", "").lower() or "tuned"
    if wanted not in ("tuned", "stock"):
        raise UsageError(f"STORM_ENGINE is '{wanted}'. Set it to tuned or stock, or unset it.")
    if wanted == "stock":
        return Build(False, "STORM_ENGINE=stock asks for it. Unset that to get the tuned build.")
    if sys.platform != "linux" or "avx2" not in _instructions():
        return Build(False, "The tuned build is only for Linux on an x86-64 CPU with AVX2.")
    try:
        _provide(library := _library(), progress or Progress())
    except _Unavailable as error:
        return Build(False, str(error), fixable=True)
    kind = "AVX-512" if "avx512f" in _instructions() else "AVX2"
    return Build(True, f"Its {kind} kernels are in {library}.")


def prepare(progress: Progress) -> Path | None:
    """The library to load ahead of llama.cpp, or None for the stock build."""
    found = build(progress)
    if found.fixable:
        progress.warn(f"The embedded model runs at half its speed or less. {found.detail}")
    return _library().absolute() if found.tuned else None
