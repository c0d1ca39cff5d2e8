"""Whether a page is stale, and why: decided from hashes, with no model and no network."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from storm.core.errors import UsageError
from storm.core.persona_files import persona_file
from storm.core.settings import SETTINGS_FILE, read_text
from storm.core.urls import without_secrets
from storm.pages.checkout import Checkout, ascii_words, content_hash
from storm.pages.config import Page, Project
from storm.pages.lock import Lock
from storm.render.links import from_folder
from storm.render.template import is_shipped, template_path

# Who writes (model, server, checker, limits) is left out, because it differs between machines.
RESEARCH = {
    *("effort", "max_perspectives", "max_turns", "answers", "language", "context", "sections"),
    *("retrievers", "include_domains", "exclude_domains"),
}
# What stands in a lock for a shipped template, whatever the file now holds, so that upgrading storm
# makes no page stale. These never change: they are the hashes that locks of format 1 have.
SHIPPED_TEMPLATES = {"article.md.j2": "08b31843d4b7d022", "report.md.j2": "57b289f04b5573cd"}


def today() -> str:
    return datetime.datetime.now(datetime.UTC).date().isoformat()


def is_due(page: Page, lock: Lock) -> bool:
    """Whether it is time to read the page's remote sources again."""
    oldest = datetime.date.fromisoformat(today()).toordinal() - page.rules.max_age
    limit = datetime.date.fromordinal(max(oldest, 1)).isoformat()
    return bool(page.remote or page.searches) and (lock.checked or "") <= limit


def absence(output: str) -> list[str]:
    """Why there is no page to read, if so. An emptied page is an accident, not a hand edit."""
    if not Path(output).is_file():
        return ["the page is missing"]
    try:
        # Byte order marks and UTF-16's zeros too: decoding would slow a check of many pages.
        text = Path(output).read_bytes().strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")
    except OSError as error:
        raise UsageError(f"Can't read {output}: {error.strerror}. Check its permissions.") from None
    return [] if text else ["the page is empty"]


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return sorted(key for key in {*old, *new} if old.get(key) != new.get(key))


class Freshness:
    def __init__(self, project: Project) -> None:
        self.checkout, self._project = Checkout(project), project
        self._hash = cache(lambda path: content_hash(read_text(path).encode()))
        self._template, self._persona = cache(self._template_mark), cache(persona_file)
        # Each topic is filed under its rarest word, so that no page is searched for every topic.
        spelt = {page.output: ascii_words(page.topic.encode()) for page in project.pages}
        counts = Counter(word for found in spelt.values() for word in found)
        self._topics: dict[bytes, list[Page]] = defaultdict(list)
        for page in project.pages:
            self._topics[min(spelt[page.output], key=counts.__getitem__, default=b"")].append(page)

    def validate(self, page: Page) -> None:
        """Refuse a page whose template, personas, workflow or program is not there."""
        try:
            self.research(page)
            self.layout(page)
        except UsageError as error:
            raise UsageError(f"{SETTINGS_FILE}, page {page.output}: {error}") from None

    def research(self, page: Page) -> dict[str, Any]:
        settings = page.settings
        values = settings.model_dump(mode="json", include=RESEARCH, exclude_defaults=True)
        if settings.personas:
            values["personas"] = [self._hash(self._persona(name)) for name in settings.personas]
        for key in ("workflow", "program"):
            if file := getattr(settings, key):
                values[key] = self._hash(Path(file))
        return values | {"topic": page.topic}

    def layout(self, page: Page) -> dict[str, Any]:
        values = page.rules.model_dump(exclude={"max_age"}, exclude_none=True)
        if page.rules.base_url:
            values["base_url"] = without_secrets(page.rules.base_url)
        return values | {"template": self._template(page.settings.template)}

    def _template_mark(self, template: str) -> str:
        path = template_path(template)
        return SHIPPED_TEMPLATES[path.name] if is_shipped(path) else self._hash(path)

    def links(self, page: Page, sentences: Iterable[str]) -> dict[str, str]:
        """The link to each related page, and to each whose topic these sentences name."""
        text = " ".join(sentences).lower()
        link = from_folder(Path(page.output).parent)
        related = {other.topic: link(f"./{other.output}") for other in self._project.related(page)}
        return related | {
            other.topic: link(f"./{other.output}")
            for word in sorted(self._topics.keys() & [b"", *ascii_words(text.encode())])
            for other in reversed(self._topics[word])
            if other.topic.lower() in text and other.topic.lower() != page.topic.lower()
        }

    def source_changes(self, page: Page, lock: Lock) -> Iterator[str]:
        named = {*page.local, *page.remote}
        for uri in sorted(named - lock.sources.keys()):
            yield f"the source {uri} is new"
        for uri in sorted(lock.named - named):
            yield f"the source {uri} is no longer listed"
        for uri in page.local:
            if uri in lock.sources:
                old = {name: seen.hash for name, seen in lock.sources[uri].items()}
                new = self.checkout.followed(uri, lock.keyword, old)
                for name in _differing(old, new):
                    how = "is gone" if name not in new else "changed" if name in old else "is new"
                    yield f"{name} {how}"
        if is_due(page, lock):
            yield f"its remote sources are due: they were last read on {lock.checked}"

    def reasons(self, page: Page, lock: Lock | None) -> list[str]:
        """Why the page is stale; nothing if it is fresh."""
        if lock is None:
            return ["it has not been built"]
        settings = _differing(lock.research | lock.layout, self.research(page) | self.layout(page))
        links = _differing(lock.links, self.links(page, lock.texts()))
        return [
            *absence(page.output),
            *(f"its {key} changed" for key in settings),
            *dict.fromkeys(self.source_changes(page, lock)),
            *(f"its link to '{topic}' changed" for topic in links),
        ]
