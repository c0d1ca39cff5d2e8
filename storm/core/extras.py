"""Optional dependencies: whether they are there, and how to get them."""

from importlib.util import find_spec

from storm.core.errors import UsageError

MODULES = {
    "local": ("xllamacpp", "gguf", "onnxruntime", "safetensors", "threadpoolctl"),
    "formats": ("pypandoc",),
    "slides": ("pptx",),
    "pdf": ("typst",),
    "mcp": ("mcp",),
    "web": ("starlette", "uvicorn", "python_multipart"),
    "cluster": ("distributed",),
}


def installed(extra: str) -> bool:
    return all(find_spec(module) for module in MODULES[extra])


def require(extra: str, purpose: str) -> None:
    if not installed(extra):
        raise UsageError(
            f"{purpose} needs the '{extra}' extra. "
            f'In a clone of storm, run: pip install ".[{extra}]"'
        )
