"""Carries out one read of a preset: its calls, page by page, and then its texts."""

import asyncio
import base64
import csv
import html
import io
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any
from urllib.parse import quote, unquote

import orjson
import yaml
from jinja2 import StrictUndefined, TemplateError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from mcp.types import CallToolResult, EmbeddedResource, TextResourceContents

from storm.core.errors import SourceError
from storm.core.paths import decode
from storm.core.progress import Progress
from storm.core.records import Document
from storm.core.settings import Server
from storm.core.urls import canonical, is_web, origin_of, without_secrets
from storm.sources.connectors.client import Session, text_of
from storm.sources.connectors.preset import Call, Read, Text
from storm.sources.labels import from_text
from storm.sources.pacing import retrying

ATTEMPTS = 3
MAX_PAGES = 20  # of one call
MAX_EACH = 100  # calls for the items of one list, such as a channel's threads

Variables = dict[str, Any]

_JINJA = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined,
    finalize=lambda value: "" if value is None else value,
    trim_blocks=True,
)
_JINJA.filters |= {
    "unescape": html.unescape,
    "unquote": unquote,
    "sql": lambda text: text.replace("'", "''"),
}
_JINJA.tests["matching"] = lambda text, pattern: re.search(pattern, text) is not None
_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)


@cache
def _compiled(template: str) -> Any:
    if whole := _ONE_EXPRESSION.fullmatch(template.strip()):
        return _JINJA.compile_expression(whole[1], undefined_to_none=False)
    return _JINJA.from_string(template).render


def _value(template: Any, variables: Variables) -> Any:
    """Fill a preset's value in. A lone `{{ expression }}` keeps its type, and none is left out."""
    if isinstance(template, dict):
        filled = {key: _value(value, variables) for key, value in template.items()}
        return {key: value for key, value in filled.items() if value is not None}
    if isinstance(template, list):
        return [_value(value, variables) for value in template]
    if not isinstance(template, str):
        return template
    try:
        value = _compiled(template)(variables)
        return str(value) if isinstance(value, Undefined) else value  # which raises, naming it
    except (TemplateError, TypeError, ValueError, LookupError, AttributeError) as error:
        raise SourceError(
            f"the server's reply does not fit its preset ({error}, in {template[:80]!r}). "
            "Use another version of the server, or correct a copy of the preset"
        ) from None


def _list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | Iterator) else [] if value is None else [value]


def _file(result: CallToolResult) -> str | None:
    for part in result.content:
        if isinstance(part, EmbeddedResource):
            if isinstance(part.resource, TextResourceContents):
                return part.resource.text
            return decode(base64.b64decode(part.resource.blob))
    return None


def _parsed(result: CallToolResult, call: Call, session: Session) -> Any:
    text = text_of(result)
    try:
        match call.reply:
            case "text":
                return text
            case "yaml":
                return yaml.safe_load(text)
            case "csv":
                return list(csv.DictReader(io.StringIO(text, newline="")))
            case "file" if (content := _file(result)) is not None:
                return content
            case "json":
                return orjson.loads(text) if text.strip() else result.structured_content
    except (orjson.JSONDecodeError, yaml.YAMLError, csv.Error):
        if result.structured_content is not None:  # the text was a rendering of it for people
            return result.structured_content
    raise session.failure(f"answered {call.tool} with no {call.reply}", text)


async def _pages(
    call: Call, variables: Variables, session: Session, progress: Progress
) -> list[Any]:
    items: list[Any] = []
    cursor = None
    for page in range(1, MAX_PAGES + 1):
        known = {**variables, "page": page, "cursor": cursor}
        ask = partial(session.call, call.tool, _value(call.arguments, known), call.absent)
        result = await retrying(ask, ATTEMPTS)
        if result.is_error:
            return items
        known["reply"] = _parsed(result, call, session)
        if error := _value(call.error, known):
            raise session.failure(f"answered {call.tool} with an error", str(error))
        items += _list(_value(call.items, known))
        if not (cursor := _value(call.next, known)):
            return items
    progress.warn(f"Only the first {MAX_PAGES} pages of {session.name}'s {call.name} were read.")
    return items


def _chosen(step: Call | Text, variables: Variables) -> list[Variables]:
    each = ({**variables, "item": item} for item in _list(_value(step.each, variables)))
    return [known for known in each if _value(step.when, known)]


def _documents(texts: tuple[Text, ...], variables: Variables) -> list[Document]:
    pages: dict[str, list[Document]] = {}
    for text in texts:
        for known in _chosen(text, variables):
            body, url, title, date, heading = (
                str(_value(template, known) or "")
                for template in (text.text, text.url, text.title, text.date, text.heading)
            )
            if not is_web(url):
                raise SourceError("its preset gives no web link to cite. Set the server's `link`")
            url = quote(without_secrets(url), safe="%/:?#[]@!$&'()*+,;=")
            part = from_text(body, url, title, date, heading, text.media_type)
            pages.setdefault(canonical(url), []).append(part)
    # An issue and its comments are one document, though each passage keeps its own link.
    return [
        parts[0].model_copy(update={"passages": passages})
        for parts in pages.values()
        if (passages := tuple(dict.fromkeys(p for part in parts for p in part.passages)))
    ]


async def documents(
    read: Read,
    groups: Mapping[str, str | None],
    session: Session,
    server: Server,
    progress: Progress,
) -> list[Document]:
    address = next(filter(is_web, (server.url or "", *server.command)), "")
    variables: Variables = {
        **groups,
        "link": (server.link or "").rstrip("/"),
        "origin": origin_of(address),
    }
    for name, template in read.values.items():
        variables[name] = _value(template, variables)
    for call in read.calls:
        chosen = _chosen(call, variables)
        if len(chosen) > MAX_EACH:
            progress.warn(f"Only the first {MAX_EACH} of {session.name}'s {call.name} were read.")
        variables[call.name] = [
            item
            for known in chosen[:MAX_EACH]
            for item in await _pages(call, known, session, progress)
        ]
    if found := await asyncio.to_thread(_documents, read.texts, variables):
        return found
    raise SourceError(f"the {session.name} server found nothing under that name. Check it")
