"""The user's JSON schema as a tree of fields, and the shape in which a model is asked for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for

from storm.core.errors import UsageError
from storm.core.json_files import read_json

MAX_DEPTH = 5
MAX_FIELDS = 200
MAX_ITEMS = 30  # in one list

Schema = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """An object's `parts` are its properties, and an array's one part is its items."""

    name: str
    type: str
    schema: Schema
    parts: tuple["Field", ...] = ()

    def walk(self) -> Iterator["Field"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def words(self) -> str:
        """What to search for: "maxMessage_size" is three words."""
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", self.name)
        return f"{name} {self.description}"

    @property
    def description(self) -> str:
        return str(self.schema.get("description") or self.schema.get("title") or "")

    def wanted(self) -> Iterator[str]:
        for field in self.walk():
            if field.name:
                choices = " or ".join(map(str, field.schema.get("enum", ())))
                kind = choices or {"boolean": "yes or no", "array": "all"}.get(
                    field.type, field.type
                )
                yield f"{field.name} ({kind}) {field.description}".strip()

    def shape(self, quote: Schema) -> Schema:
        """The same structure, with a `quote` and a value in the place of each value."""
        inner = {part.name: part.shape(quote) for part in self.parts}
        if self.type == "array":
            return {"type": "array", "items": inner[""], "maxItems": MAX_ITEMS}
        return shape_of(inner or {"quote": quote, "value": {"type": "string"}})


def shape_of(properties: Schema) -> Schema:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def read_schema(path: Path) -> tuple[Field, Validator]:
    schema = read_json(path)
    try:
        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise SchemaError("it is not an object with a type and properties")
        kind = validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        for reference in _references(schema):
            _resolved(reference, schema)
        root = _field("", schema, schema, 0, [])
        if not root.parts:
            raise SchemaError("it describes neither an object with properties nor an array")
    except SchemaError as error:
        place = f" at {error.json_path}" if error.path else ""
        raise UsageError(
            f"{path} is not a JSON schema that storm can fill in{place}: {error.message}. "
            'A small one is {"type": "object", "properties": {"price": {"type": "number"}}}.'
        ) from None
    return root, kind(schema)


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (v for k in ("$ref", "$dynamicRef") if isinstance(v := node.get(k), str))
        node = list(node.values())
    for item in node if isinstance(node, list) else ():
        yield from _references(item)


def _resolved(reference: str, root: Schema) -> Schema:
    """Only a definition in the same file: a validator would fetch any other."""
    found = re.fullmatch(r"#/(\$defs|definitions)/([^/]+)", reference)
    target = root.get(found[1], {}).get(found[2]) if found else None
    if not isinstance(target, dict) or "$ref" in target:
        raise SchemaError(f"'{reference}' is not one of its own definitions")
    return target


def _field(name: str, node: Any, root: Schema, depth: int, seen: list[str]) -> Field:
    seen.append(name)
    if depth > MAX_DEPTH or len(seen) > MAX_FIELDS:
        raise SchemaError(f"it has more than {MAX_DEPTH} levels or {MAX_FIELDS} fields")
    node = node if isinstance(node, dict) else {}
    options = [each for key in ("anyOf", "oneOf", "allOf") for each in node.get(key, ())]
    node = next((o for o in options if isinstance(o, dict) and o.get("type") != "null"), {}) | node
    if "$ref" in node:
        node = _resolved(node["$ref"], root) | node
    implied = "object" if "properties" in node else "array" if "items" in node else "string"
    types = node.get("type", implied)
    kind = next((t for t in ([types] if isinstance(types, str) else types) if t != "null"), implied)
    parts = {"": node.get("items")} if kind == "array" else node.get("properties", {})
    if kind == "object" and not parts:
        raise SchemaError(f"the object '{name or '$'}' names no properties")
    fields = (_field(key, part, root, depth + 1, seen) for key, part in parts.items())
    return Field(name, kind, node, tuple(fields))
