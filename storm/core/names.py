"""Names that the command line needs before anything heavy is imported."""

from typing import Literal, get_args

Stage = Literal[
    "intake", "ingest", "personas", "dialogues", "synthesis", "outline", "article", "render"
]
STAGES: tuple[Stage, ...] = get_args(Stage)

Effort = Literal["low", "medium", "high"]
Format = Literal["md", "html", "pptx", "pdf", "docx"]
ModelSize = Literal["large", "small"]
OnError = Literal["retry", "skip", "abort"]
RetrieverName = Literal["exa", "web", "mcp", "arxiv", "searxng"]
