"""The errors of a model request, and the parser of providers' error bodies."""

from typing import Any

import orjson


class ModelRequestError(Exception):
    """The endpoint answered with an HTTP error. `reason` is the provider's own message, redacted."""

    def __init__(self, status: int, reason: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(f"HTTP {status} {reason}".strip())
        self.status = status
        self.reason = reason
        self.retry_after_seconds = retry_after_seconds


class ModelConnectionError(Exception):
    """The connection could not be opened, or was lost before the reply was read."""


class ModelTimeoutError(TimeoutError):
    """The model was silent for longer than `timeoutSeconds` or `idleTimeoutSeconds`."""


class InvalidReplyError(Exception):
    """The endpoint answered with a success status and a body that holds no usable reply."""


def extract_reason(body: Any) -> str:
    """Return the message in an error `body`, which is parsed JSON or text.

    Gemini wraps the error in a list, Mistral lists validation errors under `message.detail`, and
    OpenRouter puts the upstream provider's body in `metadata.raw`.
    """
    if isinstance(body, str):
        try:
            return extract_reason(orjson.loads(body)) or body
        except orjson.JSONDecodeError:
            return "" if body.lstrip().startswith("<") else body
    if isinstance(body, list):
        return "; ".join(filter(None, map(extract_reason, body)))
    if not isinstance(body, dict):
        return ""
    if isinstance(body.get("loc"), list):
        return f"{'.'.join(map(str, body['loc']))}: {body.get('msg', '')}"
    reasons = (extract_reason(body.get(key)) for key in ("error", "metadata", "raw", "message", "detail"))
    return next(filter(None, reasons), "")
