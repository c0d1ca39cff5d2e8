"""What a parser knows of code: definitions, imports and calls. Each grammar is its own wheel."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
# The grammars' own names for their nodes
CONTAINERS = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "class"),
    *("interface_declaration", "record_declaration", "enum_declaration", "internal_module"),
    *("impl_item", "trait_item", "mod_item"),
}
FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration"),
    *("method_definition", "method_declaration", "constructor_declaration", "function_item"),
    *("function_expression", "generator_function", "arrow_function"),
}
_NAMED = {
    *("type_alias_declaration", "function_signature", "function_signature_item", "type_spec"),
    *("struct_item", "enum_item", "union_item", "type_item", "macro_definition", "type_alias"),
    *("const_item", "static_item"),
    *CONTAINERS,
    *FUNCTIONS,
}
_WRAPPERS = {
    *("decorated_definition", "export_statement", "expression_statement", "ambient_declaration"),
    *("lexical_declaration", "variable_declaration"),
    *("type_declaration", "const_declaration", "var_declaration"),
}
_BINDINGS = {  # each with the fields of its name and its value
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "const_spec": ("name", "value"),
    "var_spec": ("name", "value"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}
_CALLS = {  # each with the field of what it calls
    "call": "function",
    "call_expression": "function",
    "new_expression": "constructor",
    "object_creation_expression": "type",
    "method_invocation": "name",
    "macro_invocation": "macro",
}
_EXPORTED = re.compile(r"^(?:module\.)?exports\.|prototype\.")
_PATH = re.compile(r"[\w$#]+(?:\.[\w$#]+)*")
NAME = re.compile(r"(?<![\w$])(?:[^\W\d]|\$)[\w$]*")


class Defined(NamedTuple):
    name: str
    node: "Node"  # without decorators, `export` and the like


class Use(NamedTuple):
    name: str
    owner: str  # what stands before the dot, if anything does
    is_call: bool


def language_of(url: str) -> str | None:
    return LANGUAGES.get(url[url.rfind(".") :].lower())


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def tree(code: str, language: str) -> "Node":
    """A few statements out of their file parse too, around the errors at their edges."""
    from tree_sitter import Parser

    return Parser(_grammar(language)).parse(code.encode(errors="replace")).root_node


def spelling(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _field(node: "Node", name: str) -> str:
    return spelling(node.child_by_field_name(name))


def defined(node: "Node", with_values: bool) -> Defined | None:
    """What a statement defines. `with_values` counts constants and variables too."""
    while node.type in _WRAPPERS:
        parts = [part for part in node.named_children if part.type not in ("decorator", "comment")]
        if len(parts) != 1:
            return None
        node = parts[0]
    if fields := _BINDINGS.get(node.type):
        name, value = _field(node, fields[0]), node.child_by_field_name(fields[1])
        if value and _PATH.fullmatch(name):
            name = _EXPORTED.sub("", name)
            if value.type in _NAMED:
                return Defined((name == "module.exports" and _field(value, "name")) or name, value)
            if with_values and not spelling(value).startswith("require("):
                return Defined(name, value)
        return None
    if node.type not in _NAMED or (node.type == "mod_item" and not _field(node, "body")):
        return None
    name = _field(node, "type" if node.type == "impl_item" else "name").partition("<")[0]
    receiver = NAME.findall(_field(node, "receiver").partition("[")[0])[-1:]
    if not name and node.parent and node.parent.type == "export_statement":
        name = "default"
    return Defined(".".join([*receiver, name]), node) if name else None


def _descendants(root: "Node") -> Iterator["Node"]:
    nodes = [root]
    while nodes:
        yield (node := nodes.pop())
        nodes += reversed(node.named_children)


def uses(code: str, language: str) -> Iterator[Use]:
    """Each name in the code, outside its comments and strings."""
    for node in _descendants(tree(code, language)):
        if field := _CALLS.get(node.type):
            called = ".".join(filter(None, [_field(node, "object"), _field(node, field)]))
            if names := NAME.findall(re.sub(r"(?:::)?<[^()]*>$", "", called)):
                yield Use(names[-1], "".join(names[-2:-1]), True)
        elif node.type in ("identifier", "type_identifier"):
            yield Use(spelling(node), "", False)


def imports(code: str, language: str) -> Iterator[str]:
    """The modules that the code imports, as it spells them."""
    for node in _descendants(tree(code, language)):
        if node.type == "import_from_statement":
            yield (module := _field(node, "module_name"))
            for name in node.children_by_field_name("name"):  # which may be a module too
                yield f"{module}{'.' * (module[-1:] != '.')}{spelling(name).split()[0]}"
        elif node.type == "import_statement" and language == "python":
            yield from (spelling(name).split()[0] for name in node.children_by_field_name("name"))
        elif node.type in ("import_statement", "export_statement", "import_spec"):
            if source := _field(node, "source") or _field(node, "path"):
                yield source[1:-1]
        elif node.type == "import_declaration" and language == "java":
            yield from map(spelling, node.named_children[:1])
        elif node.type == "use_declaration":
            stem, _, listed = _field(node, "argument").partition("{")
            yield from (stem + "".join(name.split()[:1]).strip("}") for name in listed.split(","))
        elif node.type == "mod_item" and not _field(node, "body"):
            yield f"self::{_field(node, 'name')}"
        elif node.type == "call_expression" and _field(node, "function") in ("require", "import"):
            yield _field(node, "arguments").strip("()'\"` ")


def is_whole(code: str, url: str, name: str) -> bool:
    """Whether a quote can be shown as a sample: it is no part of a longer piece of code."""
    language = language_of(url)
    if not language or code.startswith(">>>"):
        return True
    root = tree(code, language)
    if root.has_error and "." in name:  # in some languages a method parses only in its class
        inside = _descendants(tree(f"class C {{\n{code}\n}}", language))
        root = next((node for node in inside if node.type == "class_body"), root)
    if root.has_error or not root.named_children or any(imports(code, language)):
        return False
    found = defined(root.named_children[-1], with_values=True)
    if not name or not found:
        return not name and PurePosixPath(url).parent.name.startswith(("test", "example"))
    is_bare = found.node.type in FUNCTIONS and not _field(found.node, "body")
    return name.endswith(found.name) and not is_bare and found.node.type not in CONTAINERS
