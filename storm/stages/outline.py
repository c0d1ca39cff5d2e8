"""Outline: the sections, each with its evidence. The user's headings win over the Author's."""

from collections.abc import Sequence
from dataclasses import dataclass

from storm.core.plans import Outline, Synthesis, nested
from storm.stages import outline_file
from storm.stages.journal import Journal
from storm.writing.authors import Authors
from storm.writing.dossier import Dossier


@dataclass
class OutlineStage:
    journal: Journal
    authors: Authors
    required: Sequence[str]  # headings

    async def __call__(self, dossier: Dossier, synthesis: Synthesis) -> Outline:
        run, title = self.journal.run, dossier.asked.request
        with self.journal.stage("outline"):
            author = await self.authors.of("outline", dossier.asked.topic)

            async def under(wanted: Sequence[outline_file.Heading], outline: Outline) -> Outline:
                sections, new = outline_file.matched(wanted, outline)
                sections = await author.fill(dossier, sections, new) if new else sections
                levels = (level for level, _ in wanted)
                return Outline(parts=nested(list(zip(levels, sections, strict=True))))

            outline = self.journal.given("outline", Outline, dossier.library)
            outline = outline or await author.outline(dossier, synthesis)
            outline = await under(outline_file.with_required(outline, self.required), outline)
            if (edit := run.edited("outline")) is None:
                run.write_editable("outline", outline_file.as_text(title, outline))
            else:
                outline = await under(outline_file.headings_in(edit, title), outline)
            run.write("outline.json", outline)
        return outline
