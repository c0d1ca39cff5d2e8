"""What `--dry-run` prints."""

from collections.abc import Iterator

from storm.estimate import Estimate, Spending
from storm.pages.estimate import BuildEstimate


def _price(spending: Spending) -> str:
    if not spending.calls:
        return "no model call"
    amount = f"about {spending.calls:,} calls and {round(spending.tokens, -2):,} tokens"
    if spending.cost is None:
        return f"{amount}, at a price that storm doesn't know (set `price`)"
    return f"{amount}, ${max(spending.cost, 0.01):,.2f}" if spending.cost else amount


def of_research(estimate: Estimate) -> Iterator[str]:
    for source in estimate.sources:
        if source.bytes is None:
            yield f"Would read {source.uri} (not opened now)."
        else:
            files = f"{source.files:,} file{'s' * (source.files != 1)}"
            yield f"Would read {source.uri}: {files}, {source.bytes / 1000:,.1f} kB."
    if estimate.searches:
        yield f"Would search: {', '.join(estimate.searches)}."
    models = " and ".join(f"{name} ({size})" for name, size in estimate.models.items())
    yield f"Would take {_price(estimate.spending)}" + f", with {models}" * bool(models) + "."


def of_build(estimate: BuildEstimate) -> Iterator[str]:
    for page in estimate.pages:
        if page.state == "stale":
            yield f"{page.output} is stale: {'; '.join(page.reasons)}"
            yield from (f"  {line}" for line in of_research(page))
            if page.work == "update":
                yield "  That is the most: an update touches only sentences whose quotes changed."
    fresh, stale = (sum(p.state == state for p in estimate.pages) for state in ("fresh", "stale"))
    yield f"Pages: {fresh} fresh, {stale} stale. In all: {_price(estimate.spending)}."
