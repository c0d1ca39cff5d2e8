"""What a job tells whoever is watching it."""


class Progress:
    """Keeps the warnings and shows nothing. A front end overrides what it can show."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def stage(self, name: str) -> None:
        """A stage has started."""

    def note(self, text: str) -> None:
        """A line worth showing once, such as the size of a download."""

    def task(self, name: str, text: str | None) -> None:
        """What one worker (a persona, a section, a download) is doing; None when it ends."""

    def tokens(self, calls: int, prompt: int, completion: int) -> None:
        """Totals sent to a model so far."""

    def warn(self, text: str) -> None:
        """Something failed and the job goes on."""
        if text not in self.warnings:
            self.warnings.append(text)

    def ask(self, question: str, choices: tuple[str, ...] = ()) -> str | None:
        """The user's answer, or None where nobody can be asked. Never waits off a terminal."""
        return None
