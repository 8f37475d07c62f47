"""Decides which of the passages that the agent was shown are listed as the sources of its answer."""

from collections.abc import Sequence

from langchain_core.messages import ToolMessage

from agent.artifacts import Excerpt
from agent.conversation.intent import classify_message

_MIN_SHARED_TERMS = 2


def find_used_passages(answer: str, request_text: str, results: Sequence[ToolMessage]) -> list[Excerpt]:
    """The passages that share with `answer` words which neither the request nor the cluster supplied."""
    passages = [Excerpt(**item) for result in results for item in result.artifact.get("passages", [])]
    if not passages:
        return []
    from agent.knowledge.terms import terms

    other_texts = [result.text for result in results if not result.artifact.get("passages")]
    new_terms = set(terms(answer)) - set(terms("\n".join([request_text, *other_texts])))
    used = [
        passage
        for passage in passages
        if len(new_terms.intersection(terms(passage.text))) >= _MIN_SHARED_TERMS
    ]
    # A short answer, or one in another language than its page, shares few words with it.
    if not used and (not other_texts or classify_message(answer).mentions_documents):
        used = [max(passages, key=lambda passage: len(new_terms.intersection(terms(passage.text))))]
    return list({passage.source.location: passage for passage in used}.values())
