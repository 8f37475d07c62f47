"""Removes what a model's text holds by accident: chat template tokens, and echoes of our own prompt."""

import re

from agent.prompts.instructions import strip_instructions

# After one of these, the model is writing the next speaker's turn.
_NEXT_TURN = re.compile(
    r"(?:<\|(?:im_start|start_of_role|start_header_id)\|>|<start_of_turn>)(?:user|system)|<\|user\|>"
)
_TEMPLATE_TOKEN = re.compile(
    r"(?:<\|(?:im_start|start_of_role|start_header_id)\|>|<start_of_turn>)(?:assistant|model)"
    r"|<[|｜][^<>\s]{1,40}[|｜]>|</s>|<(?:(?:start|end)_of_turn|eos|bos)>|\[/?(?:INST|TOOL_CALLS)\]"
)
# In code, such a tag is quoted XML, unless the block repeats a whole tool result.
_CODE_OR_PROMPT_TAG = re.compile(
    r"(?P<code>(?s:```(?!\w*\n<data>\n).*?```)|`[^`\n]+`)|< ?/?(?:data|passage|tool_call|tool_response|response)>\n?"
)


def strip_markup(text: str) -> str:
    own_turn = _NEXT_TURN.split(text, maxsplit=1)[0]
    without_tokens = _TEMPLATE_TOKEN.sub("", own_turn)
    return strip_instructions(_CODE_OR_PROMPT_TAG.sub(r"\g<code>", without_tokens)).strip()
