import json
from pathlib import Path

import pytest

from storm.core.errors import UsageError
from storm.core.progress import Progress
from storm.core.records import Passage
from storm.extract.schema import Field, read_schema
from storm.extract.values import checked
from tests.mocks.site import Site, page
from tests.mocks.steps import asked, teach

TEAM = "The Team plan costs 1,200 euros a year."
PLAN = {"properties": {"name": {"type": "string"}, "price": {"type": "number"}}}
SCHEMA = {
    "type": "object",
    "properties": {
        "founded": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "owner": {"type": "string"},
        "plans": {"type": "array", "items": {"$ref": "#/$defs/plan"}},
    },
    "$defs": {"plan": PLAN},
}
FOUND = {
    "founded": {"quote": "founded in 2019", "value": "2019"},
    "owner": {"quote": "Acme owns Zephyr.", "value": "Acme"},
    "plans": [
        {"name": {"quote": TEAM, "value": "team"}, "price": {"quote": TEAM, "value": "1200"}},
        {"name": {"quote": TEAM, "value": "Gold"}, "price": None},
    ],
}


@pytest.fixture
def extract(storm, model):
    teach(model, extract={"found": FOUND})

    def call(uri, schema=SCHEMA):
        Path("schema.json").write_text(json.dumps(schema), "utf-8-sig")
        return storm("extract", uri, "--schema", "schema.json")

    return call


def test_values_come_with_their_quotes_from_a_few_passages_of_a_long_page(extract, model):
    filler = " ".join(f"Visitor number {n} liked the weather." for n in range(400))
    with Site() as site:
        url = site.add("/", page("Zephyr", filler, "The firm was founded in 2019.", TEAM))
        outcome = extract(url)
    found = outcome.json
    assert found["data"] == {"founded": 2019, "plans": [{"name": "Team", "price": 1200}]}
    assert [(item["path"], item["quote"], item["url"]) for item in found["evidence"]] == [
        ("/founded", "The firm was founded in 2019.", url),
        ("/plans/0/name", TEAM, url),
        ("/plans/0/price", TEAM, url),
    ]
    assert (outcome.code, found["missing"], len(found["warnings"])) == (0, ["/owner"], 2)
    assert max(len(request.user) for request in asked(model, "extract")) < len(filler) / 3


def test_a_required_field_that_the_source_lacks_fails_but_keeps_what_was_found(extract):
    Path("prices.txt").write_text(TEAM)
    outcome = extract("prices.txt", SCHEMA | {"required": ["owner"]})
    assert (outcome.code, "'owner' is a required property" in outcome.err) == (4, True)
    assert outcome.json["data"] == {"plans": [{"name": "Team", "price": 1200}]}


@pytest.mark.parametrize(
    ("kind", "value", "kept"),
    [
        ("integer", "4096", 4096),
        ("integer", 409, None),
        ("integer", "2.5", None),
        ("number", "2.5 volts", 2.5),
        ("number", "-40", -40),
        ("number", "40", None),
        ("integer", "six", 6),
        ("string", "ring  BUFFER", "ring buffer"),
        ("string", "buff", None),
        ("string", "096", None),
        ("boolean", "No", False),
        ("boolean", "maybe", None),
    ],
)
def test_a_value_has_to_stand_in_its_quote(kind, value, kept):
    text = "The ring buffer has 4,096 slots in six banks, at 2.5 volts and -40 degrees."
    shown, proposed = [Passage(text=text, url="a", title="A")], {"quote": text, "value": value}
    found, cited = checked(Field("x", kind, {}), proposed, "/x", shown, Progress())
    assert found == kept
    assert [item.inferred for item in cited] == [kind == "boolean"] * (kept is not None)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "not an object"),
        ('{"type": "objekt"}', r"\$.type"),
        ('{"price": "number"}', "neither an object"),
        ('{"properties": {"a": {"$ref": "other.json"}}}', "own definitions"),
        ('{"$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}, "$ref": "#/$defs/a"}', "levels"),
    ],
)
def test_an_unusable_schema_is_refused_with_its_cause(schema, cause):
    Path("schema.json").write_text(schema)
    with pytest.raises(UsageError, match=cause):
        read_schema(Path("schema.json"))
