"""Masks credentials in text and in JSON values."""

from agent.redaction.judging import MASK
from agent.redaction.redactor import Redactor, redact

__all__ = ["MASK", "Redactor", "redact"]
