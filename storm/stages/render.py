"""Render: the tree becomes each format, and what is to outlast the run is kept."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from storm.core.names import Format
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.knowledge import keep
from storm.runs.rendering import write_article
from storm.stages.journal import Journal


@dataclass
class RenderStage:
    journal: Journal
    settings: Settings
    progress: Progress
    files: dict[Format, Path] = field(default_factory=dict)
    vault_notes: list[Path] = field(default_factory=list)

    async def __call__(self) -> None:
        with self.journal.stage("render"):
            await asyncio.to_thread(self._write)

    def _write(self) -> None:
        run = self.journal.run
        study = run.study()
        self.files = write_article(run, study, self.settings, self.progress)
        self.vault_notes = keep(study.article, self.settings, run.key, self.progress)
