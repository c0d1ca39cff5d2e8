"""Every version of a run's article. A run that nobody has revised stores none."""

from typing import Literal

from storm.core.editing import as_section
from storm.core.errors import StormError, UsageError
from storm.core.progress import Progress
from storm.core.records import Record
from storm.core.tree import Article
from storm.runs.folder import Run

INDEX = "versions/index.json"


class Version(Record):
    number: int
    parent: int | None = None  # none for a draft, which `research` wrote
    instruction: str = ""
    excluded: tuple[str, ...] = ()  # the sources dropped on the way to it


class Index(Record):
    format: Literal[1] = 1
    current: int = 1
    leaving: int | None = None  # the version that the run's files may show until all are written
    versions: tuple[Version, ...] = (Version(number=1),)


class History:
    """The index says which version `article.json` is a copy of."""

    def __init__(self, run: Run) -> None:
        self._run, stored = run, run.read(INDEX, Index)
        self._is_stored, self._index = stored is not None, stored or Index()

    @property
    def versions(self) -> tuple[Version, ...]:
        return self._index.versions

    @property
    def current(self) -> Version:
        return self.version(self._index.current)

    @property
    def leaving(self) -> Version | None:
        """Set where a change of version was cut short. The same command then only finishes it."""
        return self.version(self._index.leaving) if self._index.leaving else None

    def settle(self) -> None:
        """The run's files show the current version."""
        if self.leaving:
            self._store(self.current)

    def version(self, number: int) -> Version:
        if not 0 < number <= len(self.versions):
            raise UsageError(f"There is no version {number}. Name 1 to {len(self.versions)}.")
        return self.versions[number - 1]

    def article(self, version: Version | None = None) -> Article:
        if not self._is_stored:
            return self._run.study().article
        name = _file(version or self.current)
        if (article := self._run.read(name, Article)) is None:
            raise StormError(f"{self._run.folder / name} is missing. Go to another with --to N.")
        return article

    def add(self, article: Article, instruction: str, excluded: tuple[str, ...] = ()) -> None:
        """A revision of the current version, which takes its place."""
        parent = self.current
        if not self._is_stored:
            self._run.write(_file(parent), self.article())
        version = Version(
            number=len(self.versions) + 1,
            parent=parent.number,
            instruction=instruction,
            excluded=(*parent.excluded, *excluded),
        )
        self._run.write(_file(version), article)
        self._store(version, version, leaving=parent)

    def go_to(self, version: Version) -> None:
        if version != self.current:
            self.article(version)  # so that the index never names a file that can't be read
            self._store(version, leaving=self.current)

    def over(self, draft: Article, progress: Progress) -> Article:
        """The run's article once `research` has written this draft. Revisions outlast it."""
        if not self._is_stored:
            return draft
        last = next(each for each in self.versions[::-1] if each.parent is None)
        is_revised = self.current.parent is not None
        if _text(draft) != _text(self.article(last)):
            new = Version(number=len(self.versions) + 1)
            self._run.write(_file(new), draft)
            self._store(self.current if is_revised else new, new)
            if is_revised:
                progress.warn(
                    "The article has been revised, so it stays as it is. For the new draft, run: "
                    f"storm revise {self._run.folder} --to {new.number}"
                )
        return self.article()

    def _store(self, current: Version, *new: Version, leaving: Version | None = None) -> None:
        self._index = Index(
            current=current.number,
            leaving=leaving.number if leaving else None,
            versions=(*self.versions, *new),
        )
        self._run.write(INDEX, self._index)
        self._is_stored = True


def _file(version: Version) -> str:
    return f"versions/{version.number:03}.json"


def _text(article: Article) -> object:
    return as_section(article).model_dump()
