"""The JSON schema of a signature's outputs, in the subset that providers enforce."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import dspy
from pydantic import BaseModel, create_model

Schema = dict[str, Any]
Shape = Mapping[str, Schema]

_LENGTHS = ("minLength", "maxLength", "uniqueItems")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
# Keywords that would get a request refused. They are told in words instead.
UNSUPPORTED: dict[str, tuple[str, ...]] = {
    "openai": _LENGTHS,
    "gemini": (*_LENGTHS, "pattern"),
    "anthropic": (*_LENGTHS, *_BOUNDS, "minItems", "maxItems", "pattern"),
}


def _outputs(signature: type[dspy.Signature]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (field.annotation, field) for name, field in signature.output_fields.items()
    }
    return create_model("Reply", **fields)


# Each call asks several times, and a model class is slow to build.
outputs: Callable[..., type[BaseModel]] = lru_cache(maxsize=256)(_outputs)


def schema_of(signature: type[dspy.Signature], shape: Shape) -> Schema | None:
    """None where the reply is plain text: one `str` output that `shape` says nothing about."""
    if not shape and [field.annotation for field in signature.output_fields.values()] == [str]:
        return None
    full = outputs(signature).model_json_schema()
    schema = _compact(full, full.get("$defs", {}))
    for name, keywords in shape.items():
        schema["properties"][name] = _merge(schema["properties"][name], keywords)
    return schema


def _compact(node: Schema, definitions: Schema) -> Schema:
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    noise = ("$ref", "$defs", "title", "default", "prefix", "desc", "constraints")
    kept = {k: v for k, v in node.items() if k not in noise and "dspy" not in k.lower()}
    kept.pop("IS_TYPE_UNDEFINED", None)
    if not node.get("desc", "${").startswith("${"):  # DSPy's stand-in for no description
        kept["description"] = node["desc"]
    if "const" in kept:
        kept["enum"] = [kept.pop("const")]
    if "items" in kept:
        kept["items"] = _compact(kept["items"], definitions)
    for key in kept.keys() & {"anyOf", "prefixItems"}:
        kept[key] = [_compact(option, definitions) for option in kept[key]]
    if "properties" in kept:
        fields = {name: _compact(value, definitions) for name, value in kept["properties"].items()}
        kept |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return kept


def _merge(node: Schema, keywords: Schema) -> Schema:
    return node | {
        key: _merge(node[key], value) if isinstance(node.get(key), dict) else value
        for key, value in keywords.items()
    }


def for_dialect(node: Schema, dialect: str) -> Schema:
    refused = [key for key in UNSUPPORTED.get(dialect, ()) if key in node]
    kept = {key: value for key, value in node.items() if key not in refused}
    if refused:
        told = ", ".join(f"{key} {node[key]}" for key in refused)
        kept["description"] = f"{node.get('description', '')} ({told})".lstrip()
    if "items" in kept:
        kept["items"] = for_dialect(kept["items"], dialect)
    if "anyOf" in kept:
        kept["anyOf"] = [for_dialect(option, dialect) for option in kept["anyOf"]]
    if "properties" in kept:
        kept["properties"] = {k: for_dialect(v, dialect) for k, v in kept["properties"].items()}
    return kept


def sketch(node: Schema) -> str:
    """The keys in a few tokens, such as `{personas: [{name, perspective}]}`."""
    if "properties" in node:
        inner = {name: sketch(value) for name, value in node["properties"].items()}
        return "{" + ", ".join(f"{k}: {v}" if v else k for k, v in inner.items()) + "}"
    return f"[{sketch(node.get('items', {})) or '...'}]" if node.get("type") == "array" else ""
