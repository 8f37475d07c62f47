"""Classifies a message by the grammatical mood of its clauses, to decide whether it may yield a change card.

"Why is checkout down?" asks, and "checkout is down" complains, so either gets at most an offered fix.
"Can you restart it?" is a request. The model still chooses the change. A request that is misread as a
question costs the user one click on the offered fix, so doubtful forms count as questions.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from langchain_core.messages import AnyMessage

from agent.commands.words import narrow
from agent.conversation.mood import (
    Mood,
    classify_clause,
    is_interrogative,
    is_polite_request,
    is_relative_clause,
)
from agent.diagnosis.concern import complains_in
from agent.history import get_last_exchange, get_request, get_request_text

_MAX_CHARACTERS = 4000
_REQUEST_MOODS = (Mood.CHANGE, Mood.NEED, Mood.HINT)
_QUOTED = re.compile(r"(?s:```.*?(?:```|\Z))|^>.*$", re.MULTILINE)
_SENTENCE = re.compile(r"(.+?)(?:([?]+)[!]*|[.!]{1,3}(?=\s|\Z)|[。\n]|\Z)", re.DOTALL)
# A comma inside `a,b` or a colon inside `app:1.0` separates no clauses.
_CLAUSE_BOUNDARY = re.compile(r"[,;:](?:\s+|(?![!-~])|(?<![!-~].))|\s[-–]+\s|—|(?<=[一-鿿])\s+(?=[一-鿿])")
_CONJUNCTION = re.compile(r"\s(?:and|then|so|but)\s|然后|并且|顺便|同时")
_COORDINATION = re.compile(r"\b(?:and|then)\b|然后|并且?|顺便|同时")
_ENUMERATION = re.compile(r"\b(?:and|both|then|plus|also)\b|[&和与及并、都]|然后|同时|顺便|=\S*,? \S+=")
_TAG_QUESTION = re.compile(
    r"\b(?:ok(?:ay)?|please|(?:will|would|can|could) (?:you|ya))$|(?:好|行|可以)[吗不]$"
)
_OPERATION = re.compile(
    r"\d|=|\b(?:restart|bounc|roll|revert|undo|scal|set\b|unset|remov|delet|rais|lower|increas|decreas|doubl|halv"
    r"|propos|fix\b)|重启|回滚|[扩缩删改调]|翻倍",
    re.ASCII,
)
_CONSENT = re.compile(
    r"(?:(?:y|yes|yeah|yep|yup|sure|ok(?:ay)?|agreed?|fine|please|do it|go ahead|go for it|sounds good|lgtm|\+1|thanks"
    r"|好的?|是的?|对|行|可以|同意|嗯|没问题|确认|吧|谢谢)\W*){1,5}"
)
_REFUSAL = re.compile(
    r"(?:no|nope|nah|not|don'?t|do not|never ?mind|cancel|forget it|leave it|i (?:don'?t|do not) know)\b"
    r"|不用|不要|不了|不知道|先不|算了|取消"
)
_CORRECTION = re.compile(r"(?:no|nope|不|不对|不是)[, ]+\S*\d\S*(?: \w+)?\W*")
_DOCUMENTS = re.compile(
    r"\b(?:run ?books?|playbooks?|docs?|documentation|wiki|handbook|procedures?|guidelines?|polic(?:y|ies)"
    r"|sop|severity|escalat\w+|on-?call)\b|手册|文档|规范|预案|流程|规定|值班",
    re.ASCII,
)


@dataclass(frozen=True)
class Intent:
    change_count: int
    """The number of clauses that explicitly ask for a change."""
    question_count: int
    """The number of clauses that ask for information."""
    allows_change: bool
    """Whether the model may propose. Also true of a fragment such as "yes" or "3 replicas for checkout"."""
    is_complaint: bool
    has_enumeration: bool
    """The message joins several things, so it may need several tool calls."""
    has_several_changes: bool
    """Two requests for a change are joined by "and" or "then"."""
    mentions_documents: bool

    @property
    def has_follow_up(self) -> bool:
        """Whether the message asks for more than one thing, so that some may remain after a change."""
        return self.change_count + self.question_count > 1


def get_intent(messages: Sequence[AnyMessage]) -> Intent:
    """The intent of the user's last message, together with their answers to the agent's questions since."""
    intent = classify_message(get_request_text(messages))
    request = get_request(messages)
    agent_text, reply = map(_normalize_text, get_last_exchange(messages))
    if _OPERATION.search(agent_text) and (is_consent(reply) or _CORRECTION.fullmatch(reply)):
        return replace(intent, allows_change=True, change_count=intent.change_count or 1, question_count=0)
    if (
        agent_text
        and _REFUSAL.match(reply)
        and not re.search(r"\d", reply)
        and not classify_message(reply).change_count
    ):
        return replace(intent, allows_change=False, change_count=0)
    # What is typed under a card's Revise button is about that change, whatever its mood.
    if request and request.response_metadata.get("revises"):
        return replace(intent, allows_change=True)
    return intent


def is_consent(reply: str) -> bool:
    return bool(_CONSENT.fullmatch(_normalize_text(reply)))


def _normalize_text(text: str) -> str:
    return narrow(text).lower().replace("’", "'").strip()


@lru_cache(maxsize=256)
def classify_message(message: str) -> Intent:
    """Pasted logs and quotations are not the user's own words, and are ignored."""
    text = _QUOTED.sub(" ", _normalize_text(message)).strip()
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]}\n{text[-_MAX_CHARACTERS // 2 :]}"
    sequence = [
        mood for match in _SENTENCE.finditer(text) for mood in _classify_sentence(match[1], bool(match[2]))
    ]
    moods, last_mood = Counter(sequence), sequence[-1] if sequence else None
    if not moods[Mood.QUESTION]:
        moods += Counter({Mood.CHANGE: moods[Mood.NEED]})
    has_final_number = bool(re.search(r"\d[^,;]{0,30}\Z", text))
    is_complaint = complains_in(message)
    is_neutral = not is_complaint and (
        moods.keys() <= {Mood.STATEMENT}
        # "The sale is over. 2 replicas are enough."
        or (
            moods.keys() == {Mood.STATEMENT, Mood.REPORT} and last_mood is Mood.STATEMENT and has_final_number
        )
    )
    return Intent(
        change_count=moods[Mood.CHANGE],
        question_count=moods[Mood.QUESTION],
        allows_change=bool(
            moods[Mood.CHANGE]
            or (moods[Mood.HINT] and not (moods[Mood.QUESTION] or last_mood is Mood.PROHIBITION))
            or is_neutral
        ),
        is_complaint=is_complaint,
        has_enumeration=moods[Mood.CHANGE] + moods[Mood.HINT] > 1 or bool(_ENUMERATION.search(text)),
        has_several_changes=any(map(_joins_changes, _SENTENCE.findall(text))),
        mentions_documents=bool(_DOCUMENTS.search(text)),
    )


def _joins_changes(sentence_and_mark: tuple[str, str]) -> bool:
    """In "restart it and get it working", the second part is a purpose, and names no operation."""
    parts = filter(_OPERATION.search, _COORDINATION.split(sentence_and_mark[0].replace("go ahead and", "")))
    return sum(Mood.CHANGE in _classify_sentence(part, has_question_mark=False) for part in parts) > 1


def _classify_sentence(sentence: str, has_question_mark: bool) -> list[Mood]:
    clauses = [clause.strip() for clause in _CLAUSE_BOUNDARY.split(sentence) if clause.strip()]
    has_tag = has_question_mark and len(clauses) > 1 and bool(_TAG_QUESTION.fullmatch(clauses[-1]))
    if has_tag:  # "Restart it, will you?"
        clauses, has_question_mark = clauses[:-1], False
    if not has_question_mark:
        clauses = [
            clause for index, clause in enumerate(clauses) if not (index and is_relative_clause(clause))
        ]
    moods: list[Mood] = []
    for index, clause in enumerate(clauses, 1):
        is_asked = has_question_mark and index == len(clauses)
        first, *conjuncts = (part.strip() for part in _CONJUNCTION.split(clause))
        mood = classify_clause(first, is_asked)
        moods.append(mood)
        # "Should we restart it and scale it up" is one question. "Check it and restart it" holds a request.
        governs_conjuncts = mood is Mood.PROHIBITION or (
            mood is Mood.QUESTION and (is_interrogative(first) or " how to " in first)
        )
        for conjunct in conjuncts:
            own_mood = classify_clause(conjunct, is_asked and mood is Mood.STATEMENT)
            moods.append(mood if governs_conjuncts and own_mood in _REQUEST_MOODS else own_mood)
    # "If we scale it to 0, what happens?" and "restart or roll back, which is better" order nothing.
    is_question = moods[-1:] == [Mood.QUESTION] and (has_question_mark or is_interrogative(clauses[-1]))
    if is_question and not is_polite_request(clauses[0]):
        return [Mood.QUESTION if mood in _REQUEST_MOODS else mood for mood in moods]
    return moods
