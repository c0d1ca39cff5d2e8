import pytest

from storm.retrieval.repository import Repository
from storm.retrieval.repository_map import differences, opened, outline
from storm.sources.documents import parse

# In each, `run` in the first file calls `send` in the second, and nothing calls `idle`.
PROJECTS = [
    {
        "p/app.py": "from .net import send\n\ndef run():\n    send()  # idle()\n",
        "p/net.py": "def send():\n    pass\n\ndef idle():\n    pass\n",
    },
    {
        "p/app.js": "const net = require('./net')\n\nfunction run() { net.send('idle()') }\n",
        "p/net.js": "exports.send = function () {}\n\nexports.idle = () => {}\n",
    },
    {
        "p/app.ts": "import {send} from './net.js'\n\nexport const run = () => send()\n",
        "p/net.ts": "export function send() {}\n\nexport function idle() {}\n",
    },
    {
        "app.go": 'package app\n\nimport "example.org/p/net"\n\nfunc run() { net.send() }\n',
        "net/net.go": "package net\n\nfunc send() {}\n\nfunc idle() {}\n",
    },
    {
        "src/app.rs": "use crate::net::send;\n\nfn run() { send(); }\n",
        "src/net.rs": "pub fn send() {}\n\npub fn idle() {}\n",
    },
    {
        "p/App.java": "import p.io.Net;\n\nclass App {\n  void run() { Net.send(); }\n}\n",
        "p/io/Net.java": "class Net {\n  static void send() {}\n  static void idle() {}\n}\n",
    },
]


def repository(files):
    return Repository({name: parse(text.encode(), name).passages for name, text in files.items()})


@pytest.mark.parametrize("files", PROJECTS, ids=lambda files: next(iter(files)))
def test_only_what_the_code_does_is_a_link(files):
    code, (app, net) = repository(files), files
    assert code.link("run", "send")[0].relation == "calls"
    assert code.link(app, net)[0].relation == "imports"
    for wrong in [("send", "run"), ("run", "idle"), ("run", "absent"), (net, app)]:
        assert code.link(*wrong) is None


def test_a_name_on_the_map_opens_its_lines():
    code = repository(PROJECTS[0] | {"docs/use.md": "# Use\n\n## Sending\n\nCall it once.\n"})
    assert "p/net.py: send, idle" in outline(code, (), 1000)
    for name, text in [
        ("net.py:idle", "def idle():\n    pass"),
        ("use.md#Sending", "Call it once."),
    ]:
        assert [[passage.text for passage in each] for each in opened(code, name)] == [[text]]
    assert opened(code, "absent") == []


def test_a_map_keeps_to_its_size_and_counts_the_rest():
    code = repository({f"p/part{n}.py": f"def work{n}():\n    pass\n" for n in range(200)})
    lines = outline(code, ["p/part199.py"], 300)
    assert sum(map(len, lines)) < 400 and "p/part199.py: work199" in lines
    assert lines[-1] == f"p/: {201 - len(lines)} more files"


def test_two_versions_are_compared_by_definition():
    files = {f"{at}/{name}": text for at in ("v1", "v2") for name, text in PROJECTS[0].items()}
    files["v2/p/net.py"] = "def send(to):\n    pass\n"
    assert list(differences(repository(files))) == [
        "v1/p/net.py and v2/p/net.py differ; changed: send; only in the first: idle"
    ]
