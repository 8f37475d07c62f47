"""Asking the person, through a LangGraph interrupt."""

from langgraph.types import interrupt
from pydantic import BaseModel

from agent.redaction import redact

MAX_OPTIONS = 10


class Question(BaseModel):
    text: str
    options: list[str] = []
    closed: bool = False
    """Only an option answers it. Any other message starts a new turn."""
    id: str = ""

    def answered_by(self, text: str) -> str | None:
        typed = text.strip().strip("`'\".。").lower()
        chosen = {option.lower(): option for option in self.options}.get(typed)
        return chosen or (None if self.closed else text)


def ask(text: str, options: list[str], *, closed: bool) -> str:
    """Pause the turn. When the answer comes, the tool runs again from its start and this returns it."""
    question = Question(
        text=redact(text), options=[redact(o)[:300] for o in options[:MAX_OPTIONS]], closed=closed
    )
    return str(interrupt(question.model_dump()))
