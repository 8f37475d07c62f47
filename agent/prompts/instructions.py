"""Sentences that code addresses to the model. They are listed here so that none of them reaches a person."""

import re
from enum import StrEnum
from functools import cache

from agent.prompts import prompt

NOTICE_PREFIX = "[kubehand notice]"
_MIN_ECHO_CHARACTERS = 24


class Instruction(StrEnum):
    REPEATED_CALL = "You have made this very call twice. Use its result, or answer."
    INVALID_JSON = "The arguments were not a valid JSON object. Call it again."
    TRUNCATED_CALL = "Your reply was cut off, so this call was not run. Call it again, with less text."
    LAST_CALL = "No more tool calls are allowed. Answer with what you have."
    OUTPUT_CUT = "Ask for less."
    CHANGE_ENDED = (
        "The user sees this on the card. Go on if their request has more to it, or add one sentence."
    )
    CHANGE_NOT_REQUESTED = (
        "Nothing was proposed, because the user did not ask for a change. Answer their message."
    )
    FIX_OFFERED = "The user gets this change as a button that they may click."
    INVENTED_VALUE = "Nothing was proposed. Use a value that the user gave, or ask the user for one."
    FILE_REPLACED = "That key holds a file of several lines. Read it with `get`, and give the whole new file."
    MERGED_CALL = "This edit is part of the first call for the same workload."
    FALSE_CLAIM = "That did not happen in this conversation. Call the tool now, or answer without that claim."


class InstructionError(Exception):
    """A refused tool call. The message is for the model alone."""


def strip_instructions(text: str) -> str:
    """`text` without any sentence of an `Instruction` or of the system prompts."""
    return _get_echo_pattern().sub("", text)


@cache
def _get_echo_pattern() -> re.Pattern[str]:
    texts = [*Instruction, *map(prompt, ("system", "schema_tools", "text_tools"))]
    sentences = [part.strip("- ") for text in texts for part in re.split(r"(?<=\.) |\n", text)]
    # A short sentence, such as "Use Markdown.", can also be the model's own.
    echoes = {*Instruction, *(sentence for sentence in sentences if len(sentence) >= _MIN_ECHO_CHARACTERS)}
    # A short one is an echo only as a whole sentence: "Ask for less memory" is the model's own.
    alternatives = [
        re.escape(echo.rstrip(".")) + (r"\.?" if len(echo) >= _MIN_ECHO_CHARACTERS else r"(?:\.|(?! ?\S))")
        for echo in sorted(echoes, key=len, reverse=True)
    ]
    return re.compile(f"(?:{'|'.join([*alternatives, re.escape(NOTICE_PREFIX)])}) ?")
