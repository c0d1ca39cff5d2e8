import textwrap

import pytest

from storm.sources.documents import parse
from storm.sources.formats.syntax import is_whole

PROGRAMS = {
    "a.py": 'class Queue:\n    """Holds the messages that wait."""\n\n'
    "    def push(self, item):\n        return item\n",
    "a.js": "// Holds the messages that wait.\nclass Queue {\n  push(item) {\n"
    "    return item\n  }\n}\n",
    "a.ts": "/** Holds the messages that wait. */\nexport class Queue<T> {\n  push(item: T): T {\n"
    "    return item\n  }\n}\n",
    "a.go": "package a\n\n// Holds the messages that wait.\ntype Queue struct{}\n\n"
    "func (q *Queue) push(item int) int {\n\treturn item\n}\n",
    "a.rs": "/// Holds the messages that wait.\npub struct Queue;\n\nimpl Queue {\n"
    "    fn push(item: u8) -> u8 {\n        return item;\n    }\n}\n",
    "A.java": "/** Holds the messages that wait. */\nclass Queue {\n  int push(int item) {\n"
    "    return item;\n  }\n}\n",
}
CHANGELOG = """# Changelog

## 2.0.0 (2024-11-28)

* The `hosts` argument has been removed.

## 1.5.0 (2023-12-20)

* The `hosts` argument is deprecated. It will continue to work.
* Added `retries`.
"""


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize(("opening", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_each_definition_has_its_name_its_words_and_its_lines(name, opening, ending):
    rows = PROGRAMS[name].splitlines()
    passages = parse((opening + ending.join(rows)).encode(), name).passages
    [said] = [passage for passage in passages if passage.kind != "code"]
    assert (said.heading, said.text) == ("Queue", "Holds the messages that wait.")
    [method] = [passage for passage in passages if passage.heading == "Queue.push"]
    assert "return item" in method.text and is_whole(method.text, name, method.heading)
    assert method.text == textwrap.dedent("\n".join(rows[method.line - 1 : method.last_line]))


def test_a_long_function_is_cut_between_statements_and_no_part_is_a_sample():
    body = "".join(f"    step{n} = call(\n        {n},\n    )\n" for n in range(20))
    passages = parse(f"import os\n\ndef run():\n{body}".encode(), "a.py").passages
    assert len(passages) > 3
    assert all(passage.text.count("(") == passage.text.count(")") for passage in passages)
    assert not any(is_whole(passage.text, "a.py", passage.heading) for passage in passages)


def test_code_that_does_not_parse_is_still_read():
    passages = parse(b"def broken(:\n    x = [\n\ndef fine():\n    return 1\n", "a.py").passages
    assert "return 1" in "".join(passage.text for passage in passages)


def test_an_entry_keeps_its_release_and_is_marked_where_a_later_one_undid_it():
    headings = {p.text: p.heading for p in parse(CHANGELOG.encode(), "CHANGELOG.md").passages}
    [undone] = [text for text, heading in headings.items() if "2.0.0 removed `hosts`" in heading]
    assert "continue to work" in undone and headings[undone].startswith("Release 1.5.0")
    assert headings["Added `retries`."] == "Release 1.5.0 (2023-12-20)"
