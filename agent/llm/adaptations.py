"""The changes to a request that some providers require, and the refusals that reveal them.

A request starts in the plain Chat Completions form. When the provider refuses it, `find_adaptation`
maps the refusal to a change, and `ChatModel` sends the request again and remembers the change. This
works behind a gateway, where neither the host nor the model's name identifies the provider.
"""

import re
from collections.abc import Set
from enum import StrEnum, auto

from agent.llm.errors import ModelRequestError


class Adaptation(StrEnum):
    USE_RESPONSES_API = auto()
    DISABLE_REASONING = auto()
    """Stay on Chat Completions with `reasoning_effort: none`, for a gateway with no `/responses`."""
    FILL_SIGNATURES = auto()
    FILL_REASONING = auto()
    OMIT_REASONING = auto()
    FOREIGN_CALLS_AS_TEXT = auto()
    """Send as user text each call that this model did not make, with its result."""
    DISCARD_STATE = auto()
    """Send no stored signature or reasoning. It applies to one request, and is not remembered."""
    ALTERNATE_ROLES = auto()
    SHORTEN_CALL_IDS = auto()
    OMIT_TEXT_WITH_CALLS = auto()
    OMIT_STREAM_OPTIONS = auto()
    DISABLE_STREAMING = auto()
    OMIT_TEMPERATURE = auto()
    OMIT_INCLUDE = auto()
    USE_MAX_COMPLETION_TOKENS = auto()


_UNSUPPORTED = r"(unsupported|not support|not permitted|not allowed|unknown|unrecognized)"
_MISSING_SIGNATURE = r"(?=.*thought.?signature).*(missing|required)"
_MISSING_REASONING = r"(?=.*reasoning_content).*(missing|passed back|required)"
_RESPONSES_API = re.compile(r"/responses|responses api", re.IGNORECASE)
# The first pattern that matches and whose adaptation is not yet applied wins.
_REFUSALS = [
    (re.compile(pattern, re.IGNORECASE), adaptation)
    for pattern, adaptation in (
        (_MISSING_SIGNATURE, Adaptation.FILL_SIGNATURES),
        (_MISSING_REASONING, Adaptation.FILL_REASONING),
        (rf"(?=.*reasoning_content).*{_UNSUPPORTED}", Adaptation.OMIT_REASONING),
        (r"(?=.*encrypted content).*not supported", Adaptation.OMIT_INCLUDE),
        (r"(?=.*(thought.?signature|encrypted.content)).*(corrupt|valid|verified)", Adaptation.DISCARD_STATE),
        (r".*item.*(without its required|not found)", Adaptation.DISCARD_STATE),
        (rf".*thought.?signature|{_MISSING_REASONING}", Adaptation.FOREIGN_CALLS_AS_TEXT),
        (
            r".*(unexpected role|expected last role|must alternate|function call turn comes|successive user)",
            Adaptation.ALTERNATE_ROLES,
        ),
        (r".*(tool.?call.?id|call_id|\]\.id).*(length|too long|pattern)", Adaptation.SHORTEN_CALL_IDS),
        (r".*either content or tool_calls, but not both", Adaptation.OMIT_TEXT_WITH_CALLS),
        (r".*stream_options", Adaptation.OMIT_STREAM_OPTIONS),
        (
            r"(?=.*\bstream(ing)?\b).*(must be verified|unsupported|n[o']t support|cannot use)",
            Adaptation.DISABLE_STREAMING,
        ),
        (rf"(?=.*temperature).*({_UNSUPPORTED}|only)", Adaptation.OMIT_TEMPERATURE),
        (r"(?=.*max_tokens).*use .?max_completion_tokens", Adaptation.USE_MAX_COMPLETION_TOKENS),
    )
]
# Hosted providers, with the adaptations that save the first refusal after each start.
_HOSTED_PROVIDERS: dict[str, tuple[Adaptation, ...]] = {
    "api.openai.com": (Adaptation.USE_RESPONSES_API, Adaptation.USE_MAX_COMPLETION_TOKENS),
    "generativelanguage.googleapis.com": (Adaptation.FILL_SIGNATURES,),
    "api.deepseek.com": (Adaptation.FILL_REASONING,),
    "api.moonshot.ai": (Adaptation.FILL_REASONING,),
    "api.moonshot.cn": (Adaptation.FILL_REASONING,),
    "api.mistral.ai": (Adaptation.ALTERNATE_ROLES, Adaptation.SHORTEN_CALL_IDS),
    "aiplatform.googleapis.com": (),
    "api.anthropic.com": (),
    "api.groq.com": (),
    "api.x.ai": (),
    "dashscope.aliyuncs.com": (),
    "dashscope-intl.aliyuncs.com": (),
    "open.bigmodel.cn": (),
    "openai.azure.com": (),
    "openrouter.ai": (),
}


def find_hosted_adaptations(host: str) -> tuple[Adaptation, ...] | None:
    """Return the initial adaptations for `host`, or None if it is not a recognised hosted provider."""
    for domain, adaptations in _HOSTED_PROVIDERS.items():
        if host == domain or host.endswith(f".{domain}"):
            return adaptations
    return None


def find_adaptation(
    error: ModelRequestError, applied: Set[Adaptation], *, can_switch_api: bool
) -> Adaptation | None:
    """Return the adaptation that answers `error` and is not in `applied`, if there is one."""
    needs_responses_api = is_missing_route(error) or _RESPONSES_API.search(error.reason)
    if needs_responses_api and can_switch_api and Adaptation.USE_RESPONSES_API not in applied:
        return Adaptation.USE_RESPONSES_API
    # llama.cpp reports a chat template's refusal as a 500.
    if error.status not in (400, 404, 422, 500):
        return None
    for pattern, adaptation in _REFUSALS:
        if adaptation not in applied and pattern.match(error.reason):
            return adaptation
    return None


def is_missing_route(error: ModelRequestError) -> bool:
    """Whether `error` says that the URL's path, rather than the model or an item, does not exist."""
    return error.status in (404, 405, 501) and not re.search(r"\b(model|item)", error.reason, re.IGNORECASE)
