"""JSON logs, ours and the libraries', redacted as the last step."""

import logging
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import orjson
import structlog

from agent.redaction import Redactor


def configure_logging(level: str, file: Path | None = None) -> None:
    """To standard error, or to a file where a person is at the terminal."""
    enrich: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*enrich, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("kubehand"),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
    handler = (
        RotatingFileHandler(file, "a", 1 << 22, 1, "utf-8", True)
        if file
        else logging.StreamHandler(sys.stderr)
    )
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=_render, foreign_pre_chain=enrich))
    # Below warnings, SDKs log whole payloads and connection URLs.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("kubehand").setLevel(level.upper())
    logging.captureWarnings(True)


def _render(_logger: object, _method: str, event: Any) -> str:
    redactor = Redactor()
    masked = {k: v if isinstance(v, int | float) else redactor.text(str(v)) for k, v in event.items()}
    return orjson.dumps(masked).decode()
