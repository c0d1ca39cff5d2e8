"""What an Author is asked to write about, on what terms, and with which models."""

from dataclasses import dataclass
from typing import Any

import dspy

from storm.core.errors import UnusableReply
from storm.core.names import Stage
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.lm.models import Models


@dataclass(frozen=True)
class Assignment:
    topic: str
    settings: Settings
    models: Models
    progress: Progress

    @property
    def language(self) -> str:
        """For prompts. Empty for English, which needs no telling."""
        code = self.settings.language
        return "" if code[:2].lower() == "en" else f"write in {LANGUAGES.get(code[:2], code)}"

    def own_words(self, tokens: int) -> int:
        """How many tokens in a row a writer may take from its notes. A translation takes none."""
        return 0 if self.language else tokens

    async def try_asking(self, stage: Stage, predictor: dspy.Predict, **inputs: Any) -> Any | None:
        """The prediction, or None with a warning if this one call gave no usable reply."""
        try:
            return await self.models.ask(stage, predictor, **inputs)
        except UnusableReply as error:
            self.progress.warn(f"A step of the {stage} stage was done without. {error}")
            return None


# Small models know a language by its name, not by its code.
LANGUAGES = {
    "ar": "Arabic",
    "de": "German",
    "el": "Greek",
    "es": "Spanish",
    "fr": "French",
    "hi": "Hindi",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "nl": "Dutch",
    "pl": "Polish",
    "pt": "Portuguese",
    "ru": "Russian",
    "sv": "Swedish",
    "tr": "Turkish",
    "uk": "Ukrainian",
    "zh": "Chinese",
}
