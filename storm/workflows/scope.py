"""Which of a run's sources, and which part of the web, a phase may read."""

from storm.core.errors import UsageError
from storm.core.settings import Settings
from storm.core.urls import allowed, domain, is_web, without_secrets
from storm.retrieval.library import Library
from storm.sources.named import distinct
from storm.workflows.file import Phase


def settings_for(phase: Phase, settings: Settings) -> Settings:
    """With the web narrowed to the phase's domains. A phase never widens what the run allows."""
    for entry in phase.domains:
        if not domain(entry) or not allowed(f"https://{domain(entry)}", settings):
            raise UsageError(
                f"Phase '{phase.name}' names the domain '{entry}', which this run doesn't allow. "
                "Correct it, or change --include-domain and --exclude-domain."
            )
    return settings.model_copy(update={"include_domains": phase.domains})


def source_ids(phase: Phase, library: Library) -> set[str]:
    """The sources that the phase names, and the named pages on its domains."""
    named = [source for source in library.sources if source.named]
    on_domains = Settings(include_domains=phase.domains)
    ids = {
        s.source_id for s in named if phase.domains and is_web(s.uri) and allowed(s.uri, on_domains)
    }
    if phase.domains and not (ids or library.uses_web):
        raise UsageError(
            f"Phase '{phase.name}' names domains, but the web is off in a run that has sources of "
            "its own. Add --retriever web, or another."
        )
    for uri in phase.sources:
        if not (same := {s.source_id for s in named if len(distinct([uri, s.uri])) == 1}):
            raise UsageError(
                f"Phase '{phase.name}' reads {without_secrets(uri)}, which is not among this "
                "run's sources. Add it to them."
            )
        ids |= same
    return ids
