"""Input past each stated limit, read under a cap on memory and CPU time."""

import io
import itertools
import json
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
import xlsxwriter

from tests.mocks import office
from tests.mocks.pdf import pdf
from tests.mocks.site import Response, Site, redirect

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")

MB = 2**20
# One process reads them all. Most would need more than the cap if they were read whole.
CAPPED = """
import asyncio, json, resource, sys
from pathlib import Path

resource.setrlimit(resource.RLIMIT_DATA, (450 << 20, 450 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

from storm.core.errors import StormError
from storm.extract.schema import read_schema
from storm.core.persona_files import load_persona
from storm.core.progress import Progress
from storm.retrieval.shelf import open_shelf
from storm.core.steps import Steps
from storm.core.settings import Settings
from storm.sources.fetch import Fetcher
from storm.sources.named import name_sources
from storm.verify import verify_file

async def source(uri):
    async with Fetcher(Settings()) as fetcher:
        steps = Steps(Path("steps"))
        await open_shelf(name_sources([uri])[0], uri, Settings(), steps, fetcher, Progress())

READERS = {
    "source": lambda uri: asyncio.run(source(uri)),
    "persona": load_persona,
    "schema": lambda name: read_schema(Path(name)),
    "verify": lambda name: asyncio.run(verify_file(Path(name), Settings(), Progress())),
}
for reader, name in json.loads(sys.argv[1]):
    try:
        READERS[reader](name)
        print("accepted")
    except StormError as error:
        print(json.dumps(str(error)))
"""


def write(name, data):
    Path(name).write_bytes(data)
    return name


def hollow(name, size):
    """A file of zeros that takes no room on the disk."""
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def squeezed(megabytes, wbits):
    """Zeros, compressed. After a full flush each megabyte gives the same bytes."""
    stream = zlib.compressobj(wbits=wbits)
    first, other = (stream.compress(bytes(MB)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + other * (megabytes - 1)


def archive(name, member, megabytes):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr(member, bytes(MB))
        for number in range(1, megabytes):
            file.writestr(f"{member}{number}", bytes(MB))
    return name


def many_cells(count):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write("A1", 1)
    parts, sheet = office.parts_of(file.getvalue()), "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"</row>", b"<c><v>1</v></c>" * count + b"</row>")
    return office.archive(parts)


def test_input_past_a_limit_is_refused_within_the_caps():
    stream = b"%PDF-1.4\n1 0 obj\n<</Filter/FlateDecode>>\nstream\n" + squeezed(2000, 15)
    gzipped = Response(squeezed(2000, 31), headers={"Content-Encoding": "gzip"})
    endless = Response(itertools.repeat(bytes(MB)), content_type="application/pdf")
    Path("deep", *"d" * 101).mkdir(parents=True)
    with Site() as site:
        cases = [
            ("source", hollow("huge.pdf", 4000 * MB), "larger than 100 MB"),
            ("source", hollow("long.txt", 21 * MB), "larger than 20 MB"),
            ("source", write("stream.pdf", stream), "expands to over 100 MB"),
            ("source", write("pages.pdf", pdf(*[[]] * 5001)), "over 5,000 pages"),
            ("source", archive("text.docx", "word/document.xml", 51), "50 MB of text"),
            ("source", archive("media.docx", "word/media/image", 301), "300 MB in all"),
            ("source", write("cells.xlsx", many_cells(500_001)), "over 500,000 cells"),
            ("source", write("deep.html", b"<html>" + b"<div>" * 10**5), "255 deep"),
            ("source", write("deep.md", b"> " * 10**5), "nest too deep"),
            ("source", write("head.md", b"---\n" + b"a: b\n" * 10**5 + b"---\n"), "over 20,000"),
            ("source", "deep", "nests over 100 folders"),
            ("source", site.add("/gzipped", gzipped), "limit of 20 MB"),
            ("source", site.add("/endless", endless), "limit of 100 MB"),
            ("source", site.add("/loop", redirect("/loop")), "more than 10 times"),
            ("persona", hollow("huge.toml", 4000 * MB), "larger than 20 MB"),
            ("persona", write("deep.toml", b"name = " + b"[" * 10**5), "too deep"),
            ("schema", hollow("huge.json", 4000 * MB), "larger than 20 MB"),
            ("schema", write("deep.json", b"[" * 99 + b"]" * 99), "more than 40 deep"),
            ("verify", hollow("huge.md", 4000 * MB), "larger than 1 MB"),
            ("verify", "deep.md", "nest too deep"),
        ]
        command = [sys.executable, "-c", CAPPED, json.dumps([case[:2] for case in cases])]
        child = subprocess.run(command, capture_output=True, text=True, check=False)
    assert child.returncode == 0, child.stdout + child.stderr
    for (_, name, cause), said in zip(cases, child.stdout.splitlines(), strict=True):
        assert cause in said and name in said
