"""`storm revise`: the Author plans, researches what it lacks, and rewrites only what is touched."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from storm.core.editing import Line, as_section, lines, replaced
from storm.core.errors import UsageError
from storm.core.progress import Progress
from storm.core.records import Note
from storm.core.tree import Article, Code, Diagram, Dropped, Section, Sentence
from storm.core.words import terms
from storm.followups.desk import Desk, desk_at, nearest, tidy
from storm.followups.results import Revision
from storm.followups.structure import Parts, with_text
from storm.followups.versions import published, restore
from storm.render.formats import preflight
from storm.runs.folder import Run
from storm.writing.followups import Commission, RevisionPlan

RECALLED = 10  # of the run's notes, for each question
ELSEWHERE = 10  # sentences of the other sections that a rewriting is shown
STAND_INS = 2  # notes, for each sentence that has lost its source


class Unchanged(Exception):
    """Why the article stays as it is."""


async def carry_out(
    run: Run,
    instruction: str | None,
    undo: bool,
    to: int | None,
    flags: Mapping[str, object],
    progress: Progress,
) -> Revision:
    """The command, in any of its three forms."""
    if (instruction is not None) + undo + (to is not None) != 1:
        raise UsageError('Give one of: an instruction, as in "Shorten the lead", --undo or --to N.')
    if instruction is None:
        return restore(run, to, flags, progress)
    return await revise(run, instruction, flags, progress)


async def revise(
    run: Run,
    instruction: str,
    flags: Mapping[str, object],
    progress: Progress,
    passage: Sequence[int] = (),
) -> Revision:
    """`passage` numbers the `lines` to which the instruction is confined."""
    instruction = tidy(instruction, "instruction")
    async with desk_at(run, instruction, flags, progress) as desk:
        preflight(desk.authors.settings)
        history, left = desk.history, desk.history.leaving
        is_made = left and left.number == history.current.parent
        try:
            if not (is_made and history.current.instruction == instruction):
                article, excluded = await _revised(desk, history.article(), instruction, passage)
                desk.keep_pages({item.url for item in article.evidence()})
                history.add(article, instruction, tuple(excluded))
            message = f"Revised as version {history.current.number}."
        except Unchanged as why:
            message = f"Nothing was changed. {why}"
        return published(run, desk.authors.settings, progress, message, desk.usage)


async def edit(
    run: Run, number: int, text: str, flags: Mapping[str, object], progress: Progress
) -> Revision:
    """Put the user's own words in a sentence's place. They stay, marked if the gate objects."""
    async with desk_at(run, "", flags, progress) as desk:
        before = desk.history.article()
        root = as_section(before)
        (line,) = _chosen(root, [number])
        new: list[Sentence] = []
        message, refused = "The sentence is deleted.", []
        if text.strip():
            own = line.sentence.model_copy(update={"text": tidy(text, "sentence")})
            progress.stage("article")
            (why,) = await _objections(desk, root, {number: own})
            new = [own.model_copy(update={"outcome": "unsupported" if why else "edited"})]
            message = "Its quotes bear your sentence out."
            if why:
                message = f"Your sentence is marked, as its quotes don't bear it out: {why}."
                place = line.section.heading or "Lead"
                refused = [Dropped(section=place, text=own.text, reason=why, outcome="marked")]
        article = _finished(desk, before, replaced(root, {number: new}), refused)
        if not article.lead:
            raise UsageError("The lead needs a sentence. Reword this one instead of deleting it.")
        desk.history.add(article, "Edited by hand")
        return published(run, desk.authors.settings, progress, message, desk.usage)


def _chosen(root: Section, numbers: Sequence[int]) -> list[Line]:
    said = lines(root)
    if any(not 0 <= number < len(said) for number in numbers):
        raise UsageError("The article has no such sentence. Choose it again.")
    return [said[number] for number in numbers]


async def _objections(desk: Desk, root: Section, new: Mapping[int, Sentence]) -> list[str]:
    """Why each of these would not pass in the place of that line. Empty for one that would."""
    said, claims = lines(root), {}
    for number, sentence in new.items():
        line = said[number]._replace(sentence=sentence)
        runs_on = number and line.is_prose and said[number - 1].section is line.section
        follows = said[number - 1].statement if runs_on else ""
        if sentence.citations:
            claims[number] = desk.dossier.claim(
                line.statement, sentence.citations, line.section.heading, follows
            )
    verdicts = dict(zip(claims, await desk.gate.check(list(claims.values())), strict=True))
    reasons = {n: "" if v.supported else v.reason.rstrip(".") or "no" for n, v in verdicts.items()}
    return [reasons.get(number, "it cites nothing") for number in new]


async def _revised(
    desk: Desk, article: Article, instruction: str, passage: Sequence[int]
) -> tuple[Article, Sequence[str]]:
    root, progress = as_section(article), desk.authors.progress
    if chosen := _chosen(root, passage):
        words = " ".join(line.statement for line in chosen)
        instruction = f"{instruction}\nThis is meant for one passage alone: “{words}”"
    references = list({item.url: item for item in article.evidence()}.values())
    progress.stage("outline")
    plan = await desk.author.plan_revision(
        desk.dossier, Commission(instruction, root, references, passage)
    )
    if plan.refusal:
        raise Unchanged(plan.refusal)
    if chosen and plan.rewrite:
        held = [n for n, s in enumerate(root.walk()) if any(c.section is s for c in chosen)]
        plan = replace(plan, rewrite=held)

    desk.dossier.exclude(plan.drop_sources)
    parts = Parts(await _without_sources(desk, root, plan))
    parts.arrange(plan)
    lost = {
        place: [line.statement for line in lines(parts.own[place]) if _is_lost(line.sentence)]
        for place in parts.in_order()
    }
    wanted = {*plan.rewrite, *range(len(parts.own) - len(plan.add), len(parts.own))}
    places = [place for place in parts.in_order() if place in wanted or lost[place]]
    notes = await _researched(desk, plan, parts.root())
    if plan.questions and not notes and len(places) == 1 and not lost[places[0]]:
        places = []  # all that was wanted of that section was what hasn't been found
    if plan.questions:  # or else this Author only cuts what has lost its source
        notes += desk.recall([text for texts in lost.values() for text in texts], STAND_INS)

    dropped: list[Dropped] = []
    if places:
        progress.stage("article")
        if plan.drop_sources:
            instruction += "\nThe dropped sources are gone already: mend what is UNSUPPORTED."
        others = (parts.own[place] for place in parts.in_order() if place and place not in places)
        elsewhere = [line.statement for section in others for line in lines(section)]
        if alike := nearest(elsewhere, [note.text for note in notes], 1)[:ELSEWHERE]:
            told = " ".join(elsewhere[at] for at in alike)
            instruction += f"\nOther sections say this, so don't repeat it: {told}"
        revised, dropped = await desk.author.rewrite(
            desk.dossier, desk.gate, parts.together(places), list(dict.fromkeys(notes)), instruction
        )
        parts.take_back(places, revised)
    text = parts.root()
    text = replaced(text, {n: () for n, line in enumerate(lines(text)) if _is_lost(line.sentence)})
    new = _finished(desk, article, text, dropped, plan.drop_sources)
    if not new.lead:
        raise Unchanged("It would leave the article without a lead.")
    if as_section(new) == root:
        raise Unchanged(_why_not(plan, dropped))
    if empty := [h for h in plan.add if h not in {s.heading for s in new.walk()}]:
        progress.warn(f"No section '{empty[0]}' was added: the sources gave nothing for it.")
    return new, plan.drop_sources


def _untold(plan: RevisionPlan) -> str:
    return f"The sources tell nothing that the article lacks on this: {' '.join(plan.questions)}"


def _why_not(plan: RevisionPlan, dropped: Sequence[Dropped]) -> str:
    if dropped:
        return f"What was drafted didn't pass the check against the sources: {dropped[0].reason}"
    if {0, 1} & {*plan.delete, *plan.rename, *plan.follows}:
        return "Every article opens with its lead and its problem section."
    return _untold(plan) if plan.questions else "The model found nothing to change. Say where."


def _is_lost(sentence: Sentence) -> bool:
    return not sentence.citations and sentence.outcome not in ("note", "unsupported")


async def _researched(desk: Desk, plan: RevisionPlan, root: Section) -> list[Note]:
    """Notes on the plan's questions. For the text as it stands, only those that add to it."""
    if not plan.questions:
        return []
    desk.authors.progress.stage("dialogues")
    found = [*await desk.research(plan.questions), *desk.recall(plan.questions, RECALLED)]
    told: dict[str, set[str]] = {}  # the words of what cites each quote
    for line in lines(root):
        for item in line.sentence.citations:
            told.setdefault(item.finding_id, set()).update(terms(line.statement))
    noted = set(desk.dossier.notes)

    def adds(note: Note) -> bool:
        """A fresh note may take something else from a quote that is cited already."""
        if any(item.finding_id not in told for item in note.evidence):
            return True
        said = set(terms(note.text))
        unsaid = said.difference(*(told[item.finding_id] for item in note.evidence))
        is_fresh = note not in noted and note.text != note.evidence[0].quote
        return is_fresh and 4 * len(unsaid) > len(said)

    new = list(filter(adds, dict.fromkeys(found)))
    return await desk.author.sift(desk.dossier, " ".join(plan.questions), new)


async def _without_sources(desk: Desk, root: Section, plan: RevisionPlan) -> Section:
    """With the plan's cuts made. A sentence that its other quotes don't bear out cites nothing."""
    urls, changes = set(plan.drop_sources), {}
    for number, line in enumerate(lines(root)):
        kept = tuple(item for item in line.sentence.citations if item.url not in urls)
        if kept != line.sentence.citations:
            changes[number] = line.sentence.model_copy(update={"citations": kept})
    for number, why in zip(list(changes), await _objections(desk, root, changes), strict=True):
        if why:
            lost = {"citations": (), "outcome": "written"}
            changes[number] = changes[number].model_copy(update=lost)
    new: dict[int, Sequence[Sentence]] = {n: (sentence,) for n, sentence in changes.items()}
    new |= dict.fromkeys(plan.cut, ())

    # Section by section, since `replaced` would remove one that is left empty, and renumber all.
    def cleared(section: Section, first: int) -> Section:
        own = section.model_copy(update={"sections": ()})
        count, below = len(lines(own)), []
        own = replaced(own, {n - first: new[n] for n in range(first, first + count) if n in new})
        for child in section.sections:
            below.append(cleared(child, first + count))
            count += len(lines(child))
        blocks = (
            block
            for block in own.blocks
            if not (isinstance(block, Code | Diagram) and urls & {e.url for e in block.citations})
        )
        return own.model_copy(update={"blocks": tuple(blocks), "sections": tuple(below)})

    return cleared(root, 0)


def _finished(
    desk: Desk,
    old: Article,
    root: Section,
    dropped: Sequence[Dropped],
    excluded: Collection[str] = (),
) -> Article:
    article = with_text(old, root)
    cited = {item.source_id for item in article.evidence()}
    conflicts = (c for c in old.contradictions if all(s.url not in excluded for s in c.sides))
    return article.model_copy(
        update={
            "sources": tuple(
                s for s in desk.dossier.library.sources if s.named or s.source_id in cited
            ),
            "contradictions": tuple(conflicts),
            "dropped": (*old.dropped, *dropped),
        }
    )
